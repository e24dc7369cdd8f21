import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { TestClock } from '../../support/clock.js';
import { call, collect, event, FAULTY_TOOLS, openRuntime, setUp, tasks } from '../../support/runtime.js';
import { eventually, parts, recite } from '../../support/script.js';

const WAITING = [
  call('effect', { line: 'sent', until: 'go' }),
  call('bash', { command: 'echo sent >> effects.log; until [ -e go ]; do sleep 0.01; done; echo done' }),
];

async function suspendedInATool(step) {
  const clock = new TestClock();
  const scene = await setUp(parts({ x: [step, recite] }), { tools: [FAULTY_TOOLS], sandbox: 'full-access', clock });
  const { run } = await scene.runtime.start(undefined, { prompt: 'x' });
  const log = join(scene.cwd, 'effects.log');
  await eventually(() => expect(existsSync(log)).toBe(true));
  const suspended = scene.runtime.suspend();
  async function resume() {
    await suspended;
    const [{ output }] = await collect((await openRuntime(scene.config)).resume(run));
    return [output.trim(), readFileSync(log, 'utf8'), scene.model.requests.length];
  }
  return { ...scene, clock, resume };
}

it.each(WAITING)('a suspension lets $calls.0.name finish, and makes no further step', async (step) => {
  const { cwd, resume } = await suspendedInATool(step);
  writeFileSync(join(cwd, 'go'), '');
  expect(await resume()).toEqual(['done', 'sent\n', 2]);
});

it.each(WAITING)('a suspension cuts off $calls.0.name after a moment, and it is not run again', async (step) => {
  const { clock, resume } = await suspendedInATool(step);
  await clock.expire(2000);
  expect(await resume()).toEqual([expect.stringContaining('may or may not'), 'sent\n', 2]);
});

it('calls that had not begun at a suspension run on resume, once each', async () => {
  const script = ({ firstPrompt, step, raw }) =>
    step < 3 ? call('effect', { line: `${firstPrompt} ${step}` }) : `${raw.includes('may or may not')}`;
  const { runtime: first, config, cwd } = await setUp(script, { tools: [FAULTY_TOOLS] });
  const { run } = await first.submit(tasks(48));
  let runtime = first;
  for (let suspensions = 0; suspensions < 3; suspensions++) {
    const called = event(runtime, 'subagent/progress', ({ type }) => type === 'tool-call');
    await Promise.all([collect(runtime.resume(run)), called.then(() => runtime.suspend())]);
    runtime = await openRuntime(config);
  }
  const results = await collect(runtime.resume(run));
  const lines = readFileSync(join(cwd, 'effects.log'), 'utf8').trim().split('\n');
  expect([lines.length, new Set(lines).size, new Set(results.map(({ output }) => output))]).toEqual([
    144,
    144,
    new Set(['false']),
  ]);
});
