import { describe, expect, it } from 'vitest';
import { sse } from '../../../models/support.js';
import { call, setUp } from '../../../support/runtime.js';

const words = (tokens) => 'and '.repeat(tokens);
const sizeOf = (value) => Math.ceil(JSON.stringify(value).length / 4);
const CUT = { stopReason: 'max-tokens', diagnostic: expect.stringContaining('OLLAMA_CONTEXT_LENGTH') };

describe.each(['openai-chat', 'openai-responses', 'anthropic'])('%s', (api) => {
  const start = (count, files = {}) =>
    setUp(
      (request) => ({
        ...(request.step < Object.keys(files).length
          ? call('read_file', { path: Object.keys(files)[request.step] })
          : { text: 'ok' }),
        usage: { output: 5, ...count(request) },
      }),
      { model: { api }, files },
    );

  it.each([4096, 2050, 5000])(
    'a prompt that the server cut to %i tokens is max-tokens, and is paid for',
    async (window) => {
      const { run } = await start(({ body }) => ({ input: Math.min(window, sizeOf(body)) }));
      expect(await run(words(9000))).toMatchObject({ ...CUT, usage: { inputTokens: 2 * window } });
      expect(await run(words(1000))).toMatchObject({ stopReason: 'completed' });
    },
  );

  it('a server that drops the first message is caught', async () => {
    const { run } = await start(
      ({ body, step, firstPrompt }) => ({ input: sizeOf(body) - (step ? sizeOf(firstPrompt) : 0) }),
      { a: words(300) },
    );
    expect(await run(words(3000))).toMatchObject(CUT);
  });

  it('a cache hit that is reported raises no doubt', async () => {
    const { run, model } = await start(({ body }) => ({ input: sizeOf(body), cached: sizeOf(body) - 3 }), {
      a: words(3000),
    });
    expect(await run(words(9000))).toMatchObject({ stopReason: 'completed' });
    expect(model.requests).toHaveLength(2);
  });

  it('a cache hit that is left out of the count costs one more request, once', async () => {
    const seen = [''];
    const uncached = ({ raw }) => {
      const shared = Math.max(...seen.map((earlier) => [...earlier].findIndex((char, at) => char !== raw[at])));
      seen.push(raw);
      return { input: Math.ceil((raw.length - shared) / 4) };
    };
    const { run, model } = await start(uncached, { a: words(3000), b: words(3001), c: words(3002) });
    expect(await run(words(9000))).toMatchObject({ stopReason: 'completed' });
    expect(model.requests).toHaveLength(5);
  });

  it('a whole prompt that happens to be as long as a usual context completes', async () => {
    let first: number | undefined;
    const { run, model } = await start(({ body }) => {
      first ??= sizeOf(body);
      return { input: 4096 + sizeOf(body) - first };
    });
    for (const _ of [1, 2]) expect(await run(words(3500))).toMatchObject({ stopReason: 'completed' });
    expect(model.requests).toHaveLength(3);
  });

  it('a count that is made up raises no doubt', async () => {
    const { run, model } = await start(() => ({ input: 500 }), { a: words(300) });
    expect(await run(words(9000))).toMatchObject({ stopReason: 'completed' });
    expect(model.requests).toHaveLength(2);
  });
});

it.each([
  ['is refused for its limit', { status: 400, error: 'Could not finish the message because max_tokens was reached.' }],
  ['is refused for its size', { status: 400, error: "This model's maximum context length is 4160 tokens" }],
  [
    'breaks off',
    { raw: sse({ choices: [{ finish_reason: 'MALFORMED_FUNCTION_CALL' }], usage: { prompt_tokens: 4170 } }) },
  ],
])('a whole reply stands if the request that checks it %s', async (_, answer) => {
  const { run, model } = await setUp(({ body }) =>
    body.max_tokens === 16 ? answer : { text: 'ok', usage: { input: 4097, output: 5 } },
  );
  expect(await run(words(3500))).toMatchObject({ stopReason: 'completed', output: 'ok' });
  expect(model.requests).toHaveLength(2);
});
