import { join } from 'node:path';
import { expect, test } from 'vitest';
import { processesWith } from '../../support/processes.js';
import { stage } from '../support/stage.js';
import type { Subject } from '../support/subjects.js';

export function turns(subject: Subject) {
  test('completes with its last answer, its usage and its history', async () => {
    const { run, model, runtime } = await stage(subject, ({ cwd }) => [
      { text: 'Let me look.', calls: [subject.read(join(cwd, 'notes.txt'))], usage: { input: 7000, output: 20 } },
      { chunks: ['It is ', 'marmalade.'], usage: { input: 7100, output: 5, cached: 6000 } },
    ]);
    const result = await run();
    expect(result).toMatchObject({ stopReason: 'completed', output: 'It is marmalade.', diagnostic: null });
    expect(model.requests).toHaveLength(2);
    expect(model.requests[1]?.results.join()).toContain('the word is marmalade');

    const estimated = subject.lacks?.includes('live-usage') ?? false;
    expect(result.usage).toMatchObject({ steps: 2, inputTokens: 14_100, outputTokens: 25, estimated });
    expect(result.usage.cost).toBeCloseTo(14.15);
    const history = await runtime.history(result.id);
    const replies = history.flatMap((event) => (event.type === 'reply' ? event.content : []));
    expect(replies).toMatchObject([{ text: 'Let me look.' }, { type: 'tool-call' }, { text: 'It is marmalade.' }]);
    expect(history.filter(({ type }) => type === 'tool-result')).toHaveLength(1);
  });

  test('a kill ends it in mid-command, and leaves nothing running', async () => {
    const seconds = `300.${process.pid}`;
    const { start, runtime } = await stage(
      subject,
      [{ text: 'Waiting.', calls: [subject.shell(`(env -i setsid sleep ${seconds} &); sleep ${seconds}`)] }],
      { sandbox: 'full-access' },
    );
    const child = await start();
    await expect.poll(() => processesWith(`sleep\0${seconds}`), { timeout: 200_000 }).toHaveLength(2);
    await runtime.kill(child.id);
    expect(await child.result).toMatchObject({ stopReason: 'aborted', output: 'Waiting.' });
    await expect.poll(() => processesWith(seconds), { timeout: 30_000 }).toEqual([]);
  });
}
