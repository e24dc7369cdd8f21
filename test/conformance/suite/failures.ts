import { expect, test } from 'vitest';
import { childrenOf, commandOf } from '../../support/processes.js';
import { stage, stall } from '../support/stage.js';
import type { Subject } from '../support/subjects.js';

const always = <T>(answer: T) => Array<T>(12).fill(answer);

export function failures(subject: Subject) {
  test("a key that is turned away is an error in the server's words, costs nothing, and is not retried for long", async () => {
    const error = { type: 'authentication_error', message: 'That key is revoked' };
    const { run, model } = await stage(subject, always({ status: 401, error }));
    const result = await run();
    expect(result).toMatchObject({ stopReason: 'error', output: '', usage: { inputTokens: 0, cost: 0 } });
    expect(result.diagnostic).toMatch(/revoked|authentication/);
    expect(model.requests.length).toBeLessThanOrEqual(3);
  });

  test('a reply that the model cuts short is max-tokens', async () => {
    const { run } = await stage(subject, always({ text: 'Half an ans', finish: 'length' as const }));
    expect(await run()).toMatchObject({ stopReason: 'max-tokens', output: 'Half an ans' });
  });

  test('a model that declines is a refusal', async () => {
    const { run } = await stage(subject, always({ text: 'No.', finish: 'refusal' as const }));
    expect(await run()).toMatchObject({ stopReason: 'refusal' });
  });

  test('the death of what runs it is crashed, with the text so far', async () => {
    // A child on a thread survives the death of its host, so it has to end its own thread.
    const isThreaded = subject.subagentTool === undefined;
    const { run, streamed } = await stage(
      subject,
      [isThreaded ? { text: 'So far', calls: [{ name: 'exit' }] } : stall('So far')],
      isThreaded ? { tools: [`${import.meta.dirname}/../support/exit-tool.mjs`] } : {},
    );
    const agents = () => childrenOf(process.pid).filter((pid) => !commandOf(pid).includes('offshoot-reaper'));
    if (!isThreaded) void streamed('So far').then(() => agents().map((pid) => process.kill(pid, 'SIGKILL')));
    expect(await run()).toMatchObject({ stopReason: 'crashed', output: 'So far' });
  });
}
