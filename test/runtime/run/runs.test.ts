import { expect, it } from 'vitest';
import { collect, event, never, setUp } from '../../support/runtime.js';
import { calls, gate, parts, subagent, untilState } from '../../support/script.js';

it('a limit that is given as undefined leaves the one before it in force', async () => {
  const { runtime, run, model } = await setUp(() => 'ok', { runBudget: { tokens: 5 } });
  const unset = { tokens: undefined };
  const first = await runtime.createRun({ budget: unset }).start('spawn', { prompt: 'x' });
  expect(await first.result).toMatchObject({ stopReason: 'token-budget' });
  const retried = (id, options) => collect(runtime.resume(id, { retry: ['token-budget'], ...options }));
  expect(await retried(first.run, { runBudget: unset })).toMatchObject([{ stopReason: 'token-budget' }]);

  const second = await run({ prompt: 'x', budget: { tokens: 5 } });
  expect(await retried(second.run, { runBudget: { tokens: 1e6 }, budget: unset })).toMatchObject([
    { stopReason: 'token-budget' },
  ]);
  expect(model.requests).toEqual([]);
});

it("a run's signal reaches background children whose parent is idle", async () => {
  const script = parts({
    root: [calls(subagent('slow', { run_in_background: true })), 'waiting'],
    slow: [() => never],
  });
  const { runtime } = await setUp(script, { delegate: true });
  const controller = new AbortController();
  const root = await runtime.createRun({ signal: controller.signal }).startContinuable('spawn', { prompt: 'root' });
  await untilState(runtime, root.id, 'waiting');
  await runtime.interrupt(root.id);
  await root.result;

  const ended = event(runtime, 'subagent/end', ({ label }) => label === 'slow');
  controller.abort();
  expect((await ended).result.stopReason).toBe('aborted');
});

it('a fanOut ends when its run is killed, although its source has gone quiet', async () => {
  const { runtime } = await setUp(() => 'ok');
  const asked = gate();
  const next = () => asked.open() ?? never;
  const run = runtime.createRun();
  const results = collect(run.fanOut({ [Symbol.asyncIterator]: () => ({ next }) }));
  await asked.opened;
  await runtime.kill(run.id);
  expect(await results).toEqual([]);
});

it('usage that a backend reports as negative pays nothing back', async () => {
  const { run } = await setUp(() => ({ text: 'ok', usage: { input: -500, output: 1 } }));
  expect((await run('x')).usage.inputTokens).toBe(0);
});
