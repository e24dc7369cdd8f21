import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, it, onTestFinished } from 'vitest';
import { temporaryFolder } from '../support/runtime.js';
import { eventually } from '../support/script.js';
import { audit } from './audit.mjs';
import { processesLeft } from './processes.mjs';

const tokens = (inputTokens) => ({ inputTokens, outputTokens: 0 });

/** What a run of three tasks leaves if nothing is amiss. Its first supervisor was killed after one result. */
function soundRun() {
  const results = [
    { label: 'leaf t0', stopReason: 'completed', output: '<t0 wrote>' },
    { label: 'foreground t1', stopReason: 'completed', output: '<t1 heard t1.0,t1.1,t1.2>' },
    { label: 'faulty f0 spin', stopReason: 'timeout', output: '' },
  ].map((result, index) => ({
    ...result,
    index,
    usage: tokens(index < 2 ? 150 : 0),
    treeUsage: tokens(index < 2 ? 150 : 0),
  }));
  const leaves = [0, 1, 2].map((index) => ({ label: `leaf t1.${index}`, stopReason: 'completed', usage: tokens(0) }));
  return {
    plan: { tasks: results.map(({ label }) => ({ label })), children: 6 },
    printed: [[{ ...results[0] }], results],
    listed: structuredClone([...results, ...leaves]),
    effects: ['t0', 't1.0', 't1.1', 't1.2'],
    usage: tokens(300),
    seen: { tokens: 300, repaid: [] },
  };
}

const failed = (run) => Object.entries(audit(run)).flatMap(([check, found]) => (found.length > 0 ? check : []));
const set = (target, changes) => Object.assign(target, changes);

it('finds nothing in a sound run', () => expect(failed(soundRun())).toEqual([]));

it.each([
  ['a task with no result', 'results lost', (run) => run.printed[1].pop()],
  ['a child with an open turn', 'results lost', (run) => set(run.listed[2], { stopReason: null })],
  ['a child that was never started', 'results lost', (run) => run.listed.pop()],
  ['a result that is printed twice', 'results doubled', (run) => run.printed[1].push(run.printed[1][0])],
  ['a result that has changed', 'results doubled', (run) => set(run.printed[0][0], { output: '<t0 unsure>' })],
  ['a child that was started twice', 'results doubled', (run) => run.listed.push(run.listed[3])],
  ['a repeated effect', 'results doubled', (run) => run.effects.push('t0')],
  ['a step that was paid for again', 'results doubled', (run) => run.seen.repaid.push('leaf t0 step 0')],
  ['a bystander', 'healthy children that did not complete', (run) => set(run.listed[3], { stopReason: 'crashed' })],
  ['an effect that was only claimed', 'wrong results', (run) => run.effects.shift()],
  ['a child that was not heard', 'wrong results', (run) => set(run.printed[1][1], { output: '<t1 heard t1.0,t1.2>' })],
  ['a fault with the wrong stop reason', 'wrong results', (run) => set(run.printed[1][2], { stopReason: 'crashed' })],
  ['output that was not charged', 'wrong totals', (run) => set(run.seen, { tokens: 310 })],
  ['a charge for nothing', 'wrong totals', (run) => set(run.seen, { tokens: 280 })],
  ['an attempt that the list lacks', 'wrong totals', (run) => set(run.listed[0], { usage: tokens(0) })],
  ['an attempt that a result lacks', 'wrong totals', (run) => set(run.printed[1][1], { treeUsage: tokens(0) })],
])('counts %s under "%s"', (_, check, spoil) => {
  const run = soundRun();
  spoil(run);
  expect(failed(run)).toEqual([check]);
});

it.runIf(process.platform === 'linux')('finds a process that is left, even in a session of its own', async () => {
  const home = temporaryFolder();
  const left = spawn('sleep', ['600'], { env: { HOME: home, PATH: process.env.PATH }, detached: true });
  onTestFinished(() => left.kill());
  await eventually(async () => expect(await processesLeft(home, 0)).toEqual([`${left.pid} sleep\0${600}\0`]));
  left.kill();
  await once(left, 'exit');
  expect(await processesLeft(home, 0)).toEqual([]);
});
