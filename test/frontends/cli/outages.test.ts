import { expect, it, onTestFinished } from 'vitest';
import { project } from '../../support/cli.js';
import { startMockModel } from '../../support/mock-model.js';
import { tasks } from '../../support/runtime.js';

it.each([
  ['Once it is put right', 'credit balance', { status: 402, error: 'Your credit balance is too low' }],
  ['Wait, and carry on', 'past maxWait (200ms)', { status: 429, headers: { 'retry-after': '30' } }],
])(
  'the summary of an outage says "%s", names the cause once, and gives a command that works',
  async (advice, cause, refusal) => {
    let answers = Array(100).fill(refusal);
    const model = await startMockModel(() => answers.pop() ?? 'ok');
    onTestFinished(() => model.close());
    const { run } = project({ 't.jsonl': tasks(60) });
    const flags = ['--base-url', model.url, '--model', 'mock', '-j', '4', '--max-wait', '200ms', '--json'];
    const { status, stderr } = await run(['run', 't.jsonl', ...flags], { env: { OFFSHOOT_LOG: 'silent' } });
    expect([status, stderr.split(cause).length - 1, model.requests.length < 20]).toEqual([1, 1, true]);

    // A limit that still stands is now waited for.
    answers = refusal.headers ? [{ status: 429, headers: { 'retry-after-ms': '400' } }] : [];
    const [, command] = new RegExp(`${advice}: +offshoot (.*)`).exec(stderr);
    expect(await run(command.split(' '))).toMatchObject({ status: 0, json: { length: 60 } });
  },
);

it('the summary of a run that reached its cap gives a command that finishes it', async () => {
  const model = await startMockModel(() => 'ok');
  onTestFinished(() => model.close());
  const { run } = project({ 't.jsonl': tasks(40) });
  const flags = ['--base-url', model.url, '--model', 'mock', '--run-tokens', '3k', '--json'];
  const completed = ({ json }) => json.filter(({ stopReason }) => stopReason === 'completed').length;
  const first = await run(['run', 't.jsonl', ...flags]);
  const [, command] = /With a cap that fits: +offshoot (.*--run-tokens .*)/.exec(first.stderr);
  expect([completed(first) < 40, completed(await run(command.split(' ')))]).toEqual([true, 40]);
});
