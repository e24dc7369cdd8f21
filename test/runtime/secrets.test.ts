import { beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { call, event, never, openRuntime, provider, setUp } from '../support/runtime.js';

const KEY = 'sk-very-secret-value';

beforeEach(() => {
  vi.stubEnv('SOME_API_KEY', KEY);
  onTestFinished(() => void vi.unstubAllEnvs());
});

function listen(runtime) {
  const heard = { text: '' };
  runtime.on('subagent/progress', (progress) => {
    if (progress.type === 'text') heard.text += progress.text;
  });
  return heard;
}

test('a key that streams a letter at a time is not shown, and all else is', async () => {
  const runtime = await openRuntime();
  const heard = listen(runtime);
  runtime.registerProvider(
    provider('slow', async ({ report }) => {
      for (const text of `I saw ${KEY} on the desk`) report({ type: 'text', text });
    }),
  );
  const { output } = await (await runtime.start('slow', { prompt: 'Go.' })).result;
  expect([output, heard.text]).toEqual(Array(2).fill('I saw [redacted] on the desk'));
});

test('a turn that is stopped within a key leaves none of it', async () => {
  const runtime = await openRuntime();
  const heard = listen(runtime);
  runtime.registerProvider(
    provider('stuck', ({ report }) => {
      report({ type: 'text', text: `I saw ${KEY.slice(0, -1)}` });
      return never;
    }),
  );
  const spoke = event(runtime, 'subagent/progress', ({ type }) => type === 'text');
  const child = await runtime.start('stuck', { prompt: 'Go.' });
  await spoke;
  await runtime.kill(child.id);
  expect([(await child.result).output, heard.text]).toEqual(Array(2).fill('I saw [redacted]'));
});

test.each([
  ['ends a key that it streamed the start of', { text: `I saw ${KEY.slice(0, 9)}`, rest: KEY.slice(9) }],
  ['is cut short within a key', { text: `I saw ${KEY.slice(0, -1)}`, finish: 'length' }],
])('a reply that %s shows none of it', async (_, { text, rest = '', finish = 'stop' }) => {
  const runtime = await openRuntime();
  const heard = listen(runtime);
  runtime.registerProvider(
    provider('metered', async ({ report, reserve }) => {
      const step = await reserve({ inputTokens: 1, outputLimit: 100, maxRetries: 0 });
      report({ type: 'text', text });
      step.finish({ content: [{ type: 'text', text: text + rest }], finish });
    }),
  );
  const { output } = await (await runtime.start('metered', { prompt: 'Go.' })).result;
  expect([output, heard.text]).toEqual(Array(2).fill('I saw [redacted]'));
});

test.each([
  ['grep', { pattern: 'value' }],
  ['read_file', { path: 'bundle.js' }],
  ['bash', { command: 'cat bundle.js' }],
])('%s leaves no part of a key where it shortens its output', async (name, args) => {
  const { run } = await setUp(({ results }) => results[0] ?? call(name, args), {
    files: { 'bundle.js': `${KEY};`.repeat(5000) },
    sandbox: 'full-access',
  });
  const { output } = await run('Go.');
  expect(output).toContain('[redacted];[redacted]');
  expect(output.replace(/\[.*?\]|bundle\.js/g, '')).not.toMatch(/[a-z]/);
});
