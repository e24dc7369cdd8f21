import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { createRuntime } from '../../../src/create-runtime.js';
import { Mailer } from '../../../src/runtime/tree/mailer.js';
import { captureLogs } from '../../support/logs.js';
import { collect, provider, temporaryFolder } from '../../support/runtime.js';

/** Runs two tasks on one slot, so that the second ends only if the first has released it. */
async function runTwo(start) {
  const logs = captureLogs();
  const runtime = await createRuntime({ cwd: temporaryFolder(), agents: [], concurrency: 1, defaultProvider: 'mine' });
  onTestFinished(() => runtime.close());
  runtime.registerProvider(provider('mine', start));

  const announced = [];
  runtime.on('subagent/end', ({ result }) => announced.push(result));
  const results = await collect(runtime.fanOut([{ prompt: 'first' }, { prompt: 'second' }]));
  await runtime.idle();
  const stored = (await runtime.history(results[0].id)).flatMap(({ result }) => result ?? []);
  expect([announced, stored]).toEqual([results, [results[0]]]);
  expect(logs).toMatchObject([{ msg: 'A turn failed while it was ending', id: results[0].id }]);
  return results;
}

describe('a throw while a turn is ending gives one result, releases the slot and is logged', () => {
  it('if the result cannot be stored', async () => {
    const results = await runTwo(async ({ prompt, report }) => {
      const artifact = { type: 'file', path: 'a' };
      report({ type: 'artifact', artifact });
      if (prompt === 'first') artifact.size = 1n;
      return { output: prompt };
    });
    expect(results).toMatchObject([
      { stopReason: 'error', diagnostic: expect.stringContaining('BigInt'), output: 'first', usage: { steps: 1 } },
      { stopReason: 'completed' },
    ]);
  });

  it('if it comes after the result', async () => {
    const notify = vi.spyOn(Mailer.prototype, 'notifyParent').mockImplementationOnce(() => {
      throw new Error('no luck');
    });
    onTestFinished(() => notify.mockRestore());
    const results = await runTwo(async () => {});
    expect(results).toMatchObject([{ stopReason: 'completed' }, { stopReason: 'completed' }]);
  });
});
