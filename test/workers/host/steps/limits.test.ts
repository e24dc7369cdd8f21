import { describe, expect, it } from 'vitest';
import { deferred } from '../../../../src/util/deferred.js';
import { collect, setUp, tasks } from '../../../support/runtime.js';

/** A model whose reply takes this many tokens, reasoning included. */
const needing =
  (needed) =>
  ({ maxTokens = needed }) =>
    maxTokens < needed
      ? { finish: 'length', usage: { input: 500, output: maxTokens } }
      : { text: 'ok', usage: { input: 500, output: needed } };

describe.each(['openai-chat', 'openai-responses', 'anthropic'])('the output limit, on %s', (api) => {
  const start = (script, settings = {}, config = {}) =>
    setUp(script, { model: { api, model: 'claude-haiku-4-5', ...settings }, ...config });
  const uncapped = api === 'anthropic' ? 64_000 : undefined;

  it('is the same under a cap that has room as under none', async () => {
    const { run, runtime, model } = await start(needing(12_000));
    const results = [
      await run('x'),
      ...(await collect(runtime.createRun({ budget: { tokens: 20_000_000 } }).fanOut(tasks(16)))),
    ];
    expect(results.map(({ output }) => output)).toEqual(Array(17).fill('ok'));
    expect(model.requests.map(({ maxTokens }) => maxTokens)).toEqual(Array(17).fill(uncapped));
  });

  it("is a child's share of a tight cap, so that all run at once, and a reply that needs more is asked for again", async () => {
    const together = deferred();
    const { runtime, model } = await start(async (request) => {
      if (model.requests.length === 16) together.resolve();
      await together.promise;
      return needing(request.prompt === 'task 0' ? 30_000 : 10)(request);
    });
    const results = await collect(runtime.createRun({ budget: { tokens: 200_000 } }).fanOut(tasks(16)));
    expect(results.map(({ output }) => output)).toEqual(Array(16).fill('ok'));
    const [cut, whole] = model.requests.filter(({ prompt }) => prompt === 'task 0').map(({ maxTokens }) => maxTokens);
    expect(whole ?? 128_000).toBeGreaterThan(30_000);
    expect(results[0].usage).toMatchObject({ steps: 1, outputTokens: cut + 30_000, estimated: false });
  });

  it('keeps a tight cap although every reply would pass it', async () => {
    const { runtime } = await start(needing(50_000));
    const results = await collect(runtime.createRun({ budget: { tokens: 300_000 } }).fanOut(tasks(16)));
    expect(new Set(results.map(({ stopReason }) => stopReason))).toEqual(new Set(['completed', 'token-budget']));
    expect(results.reduce((sum, { usage }) => sum + usage.inputTokens + usage.outputTokens, 0)).toBeLessThan(303_000);
  });

  it.each([{ contextWindow: 8192 }, {}])('fits the window, with %j', async (settings) => {
    const { run, model } = await start(
      ({ maxTokens }) =>
        maxTokens + 500 > 8192
          ? {
              status: 400,
              error: `'max_tokens' is too large: ${maxTokens}. This model's maximum context length is 8192 tokens and your request has 500 input tokens (${maxTokens} > 8192 - 500).`,
            }
          : 'ok',
      { maxOutputTokens: 16_000, maxRetries: 0, ...settings },
    );
    expect(await run('word '.repeat(200))).toMatchObject({ output: 'ok' });
    expect(model.requests).toHaveLength(settings.contextWindow ? 1 : 2);
  });

  it.each([
    'max_tokens is too large: 60000. This model supports at most 16384 completion tokens, whereas you provided 60000.',
    'We do not care for your maxTokens.',
  ])('is lowered for every child once the backend has said: %s', async (error) => {
    const { run, requestsOf } = await start(({ maxTokens }) => (maxTokens > 16_384 ? { status: 400, error } : 'ok'), {
      maxRetries: 0,
    });
    for (const prompt of ['first', 'second'])
      expect(await run({ prompt, budget: { tokens: 60_000 } })).toMatchObject({ output: 'ok' });
    expect(requestsOf('second')).toHaveLength(1);
  });

  it('is not blamed when it was the window that filled', async () => {
    const { run } = await start(() => ({ text: 'Half', finish: 'length', usage: { input: 4000, output: 4192 } }));
    const { stopReason, output, diagnostic } = await run({ prompt: 'x', budget: { tokens: 50_000 } });
    expect([stopReason, output, diagnostic]).toEqual([
      'max-tokens',
      'Half',
      expect.stringContaining('context window filled up'),
    ]);
  });

  it('a request that is too large for the account fails alone and at once', async () => {
    const error =
      'Request too large for gpt-4.1 on tokens per min (TPM): Limit 30000, Requested 37313. The input or output tokens must be reduced in order to run successfully.';
    const { run, runtime, model } = await start(({ prompt }) => (prompt.length > 100 ? { status: 429, error } : 'ok'));
    const states = [];
    runtime.on('subagent/progress', ({ state }) => states.push(state));
    expect(await run('word '.repeat(29_000))).toMatchObject({ stopReason: 'max-tokens' });
    expect(model.requests).toHaveLength(1);
    await collect(runtime.fanOut(tasks(8)));
    expect(states).not.toContain('waiting');
  });
});
