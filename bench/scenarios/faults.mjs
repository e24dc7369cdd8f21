import { once } from 'node:events';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { CONTENDERS, configOf, ROOT, script } from '../contenders/index.mjs';
import { now } from '../harness/clock.mjs';
import { isAlive, launch, treeOf } from '../harness/processes.mjs';
import { inNewPlace } from '../harness/trial.mjs';
import { atMost, caseOf, reported } from './common.mjs';

const GIVE_UP_MS = 30_000;

const ofOffshoot = (run) => (children) => [
  {
    key: 'offshoot',
    title: 'Offshoot',
    contender: 'offshoot',
    run: ({ model }) => inNewPlace((place) => run(model, children, place)),
  },
];

export const timeout = {
  title: 'Timeouts, while every thread spins',
  children: 4,
  smoke: 1,
  cases: ofOffshoot(async (model, children, place) => {
    await model.ask('plan', { plan: { tool: 'spin', marks: [] } });
    const tools = [join(ROOT, 'bench/contenders/spin-tools.mjs')];
    const config = configOf({ url: model.url, concurrency: children, config: { tools } });
    const command = launch(script('offshoot-timeout', { children, config, timeout: 8000 }), place);
    await command.succeeded();
    return JSON.parse(command.output.stdout);
  }),
  columns: { lateMs: 'ms from the deadline to the latest result' },
  targets: (median) => [
    atMost("A spinning child's result, after its deadline", median('offshoot', 'lateMs'), 1000, ' ms'),
  ],
};

export const stall = {
  title: "The host program's event loop, during a library run",
  children: 10_000,
  smoke: 12,
  rounds: 1,
  cases: (children) => [caseOf('offshoot', { children, concurrency: 32, watchStalls: true })],
  columns: { longestStallMs: 'longest stall, ms', p99StallMs: '99th percentile, ms' },
  targets: (median) => [
    reported("The longest stall of the host program's event loop", median('offshoot', 'longestStallMs'), ' ms'),
  ],
};

export const reap = {
  title: "After the supervisor's SIGKILL",
  children: 64,
  smoke: 2,
  cases: ofOffshoot(async (model, children, place) => {
    await model.ask('plan', { plan: { hold: children, marks: [] } });
    const { words } = CONTENDERS.offshoot.prepare({ url: model.url, children, concurrency: children }, place);
    const supervisor = launch(words, place);
    await Promise.race([once(model.events, 'held'), supervisor.succeeded()]);
    const pids = treeOf(supervisor.child.pid).map(({ pid }) => pid);
    const killedAt = now();
    supervisor.child.kill('SIGKILL');
    while (pids.some(isAlive)) {
      if (now() - killedAt > GIVE_UP_MS) throw new Error(`Processes outlived the supervisor: ${pids.filter(isAlive)}`);
      await setTimeout(2);
    }
    return { children, processes: pids.length, goneMs: now() - killedAt };
  }),
  columns: { processes: 'processes', goneMs: 'ms until none is left' },
  targets: (median) => [
    reported("From the supervisor's SIGKILL until nothing is left", median('offshoot', 'goneMs'), ' ms'),
  ],
};
