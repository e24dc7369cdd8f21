import { describe, expect, test } from 'vitest';
import { callsOf, textOf } from '../../src/contract/message.js';
import { startMockModel } from '../support/mock-model.js';
import { client, connect, FORMATS, KEY, user } from './support.js';

describe.each(FORMATS)('$api $package', (api) => {
  test('streams text, and counts cached tokens as part of the input', async () => {
    const usage = { input: 100, output: 7, cached: 60 };
    const { ask, streamed, requests } = await connect(api, () => ({ chunks: ['Hé', 'llo ', '🌱'], usage }));
    expect(await ask(undefined, { outputLimit: 50 })).toMatchObject({
      content: [{ type: 'text', text: 'Héllo 🌱' }],
      finish: 'stop',
      usage: { inputTokens: 100, outputTokens: 7, cachedTokens: 60 },
    });
    expect(streamed.join('')).toBe('Héllo 🌱');
    expect(requests[0]).toMatchObject({ system: 'Be brief.', prompt: 'Hello', tools: ['lookup'], maxTokens: 50 });
    expect(JSON.stringify(requests[0].headers)).toContain(KEY);
  });

  test('gives parallel calls distinct ids, and sends their results back', async () => {
    const calls = [
      { name: 'lookup', args: { key: 'a' }, id: 'same' },
      { name: 'lookup', args: { key: 'b' }, id: 'same' },
      { name: 'lookup', args: '', id: '' },
    ];
    const { ask, requests } = await connect(api, ({ step }) => (step ? 'Done' : { calls }));
    const { content } = await ask();
    const made = callsOf(content);
    expect(made.map((call) => call.arguments)).toEqual(['{"key":"a"}', '{"key":"b"}', '{}']);
    expect(new Set(made.map(({ id }) => id).filter(Boolean)).size).toBe(3);

    const results = made.map(({ id, name }, n) => ({ callId: id, name, content: `value ${n}` }));
    await ask([user('Hello'), { role: 'assistant', content }, { role: 'tool', content: results }]);
    expect(requests[1].results).toEqual(['value 0', 'value 1', 'value 2']);
  });

  test('sends reasoning back to the model that wrote it, and to no other', async () => {
    const { ask, requests, url } = await connect(api, () => ({ reasoning: 'Let me think.', text: 'Yes' }));
    const { content } = await ask();
    expect(textOf(content)).toBe('Yes');
    const history = [user('Hello'), { role: 'assistant' as const, content }, user('Sure?')];
    await ask(history);
    await client({ ...api, baseUrl: url, model: 'other' }).ask(history);
    expect(requests[1].raw).toMatch(
      /"reasoning_content":"Let me think."|"Let me think.","signature":"mock-signature"|"encrypted_content":"mock-signature"/,
    );
    expect(requests[2].raw).not.toContain('Let me think.');
  });

  test('sends images', async () => {
    const { ask, requests } = await connect(api, () => 'A dot');
    await ask([{ role: 'user', content: [{ type: 'image', mediaType: 'image/png', data: 'AAAA' }] }]);
    expect(requests[0].raw).toMatch(/"data:image\/png;base64,AAAA"|"media_type":"image\/png","data":"AAAA"/);
  });

  test.each(['length', 'refusal'] as const)('reports a reply that ends by %s', async (finish) => {
    const { ask } = await connect(api, () => ({ text: 'Half', finish }));
    expect(await ask()).toMatchObject({ finish, content: [{ text: 'Half' }] });
  });

  test.each(['cut', 'end'] as const)('never takes half an answer for a whole one: %s', async (then) => {
    const { failure } = await connect(api, () => ({ text: 'Half', then }));
    expect(await failure()).toMatchObject({ kind: 'transient' });
  });

  test('an error in mid-stream is classified, and the call counts as paid for', async () => {
    const error = { type: 'overloaded_error', message: 'Overloaded' };
    const { failure } = await connect(api, () => ({ text: 'Half', error }));
    expect(await failure()).toEqual({ kind: 'rate-limit', message: 'Overloaded', billed: true });
  });

  test("a refused key gives the server's words without the key", async () => {
    const { failure } = await connect(api, () => ({ status: 401, error: `Wrong key: ${KEY}` }));
    expect(await failure()).toEqual({ kind: 'unavailable', message: 'HTTP 401: Wrong key: [key]' });
  });

  test('headers replace ours in any case, and are kept out of a failure', async () => {
    const headers = { 'X-Api-Key': 'gateway-secret\n', AUTHORIZATION: 'Bearer gateway-token', 'X-Team': 'blue-team' };
    const error = 'Refused gateway-secret and gateway-token';
    const { failure, requests } = await connect({ ...api, headers }, () => ({ status: 401, error }));
    expect((await failure()).message).toBe('HTTP 401: Refused [key] and [key]');
    expect(requests[0].headers).toMatchObject({
      'x-api-key': 'gateway-secret',
      authorization: 'Bearer gateway-token',
      'x-team': 'blue-team',
    });
  });

  test('a header that is echoed as JSON is kept out of a failure', async () => {
    const headers = { 'X-Pass': 'pass"word\\1' };
    const { failure } = await connect({ ...api, headers }, () => ({ status: 401, error: JSON.stringify(headers) }));
    expect((await failure()).message).toBe('HTTP 401: {"X-Pass":"[key]"}');
  });

  test('a prompt that is blocked with an error is a refusal', async () => {
    const error = { type: 'invalid_request_error', code: 'content_filter', message: `Filtered for ${KEY}` };
    const { ask } = await connect(api, () => ({ status: 400, error }));
    expect(await ask()).toEqual({ content: [], finish: 'refusal', reason: 'HTTP 400: Filtered for [key]' });
  });

  test('a silence is unanswered, and unpaid, only before the first content', async () => {
    const { failure } = await connect({ ...api, stallTimeout: 2000 }, ({ prompt }) => ({
      text: prompt === 'begun' ? 'Half' : '',
      then: 'hang',
    }));
    const [queued, begun] = await Promise.all([failure([user('queued')]), failure([user('begun')])]);
    const silence = { kind: 'transient', message: expect.stringContaining('stallTimeout') };
    expect([queued, begun]).toEqual([
      { ...silence, unanswered: true },
      { ...silence, billed: true },
    ]);
  });

  test("a call's limit is final", async () => {
    const options = { max_tokens: 5, max_output_tokens: 5, maxOutputTokens: 5 };
    const { ask, requests } = await connect({ ...api, maxOutputTokens: 5, options }, () => 'Hi');
    await ask(undefined, { outputLimit: 900 });
    expect(requests[0].raw.match(/"max\w+":\d+/gi)).toEqual([expect.stringMatching(/:900$/)]);
  });

  test('a rate limit carries its wait, and is not retried here', async () => {
    const { failure, requests } = await connect(api, () => ({ status: 429, headers: { 'retry-after': '3' } }));
    expect(await failure()).toMatchObject({ kind: 'rate-limit', retryAfterMs: 3000 });
    expect(requests).toHaveLength(1);
  });

  test('a server that is not there is unreachable', async () => {
    const gone = await startMockModel(() => '');
    await gone.close();
    expect(await client({ ...api, baseUrl: gone.url }).failure()).toMatchObject({ kind: 'unreachable' });
  });

  test('an abort closes the connection', async () => {
    const controller = new AbortController();
    const { ask, requests } = await connect(api, () => ({ text: 'Half', then: 'hang' }));
    await expect(ask(undefined, { signal: controller.signal, onText: () => controller.abort() })).rejects.toThrow();
    await requests[0].closed;
  });

  test('arguments count towards the size of a reply', async () => {
    const { failure } = await connect(api, () => ({ calls: [{ name: 'lookup', args: { key: 'x'.repeat(9e6) } }] }));
    expect(await failure()).toMatchObject({ kind: 'rejected' });
  });

  test('a reply without end is refused', async () => {
    const { failure } = await connect(api, () => ({ chunks: Array(9).fill('x'.repeat(2 ** 20)), then: 'hang' }));
    expect(await failure()).toMatchObject({ kind: 'rejected', message: expect.stringContaining('8 MB') });
  });
});

test('keep-alive comments count as life', async () => {
  // The silent call begins later, so by its failure the lively one has outlasted the same limit.
  let release = () => {};
  const until = new Promise<void>((resolve) => {
    release = resolve;
  });
  const { ask, failure } = await connect({ stallTimeout: 2000 }, ({ prompt }) =>
    prompt === 'lively' ? { text: 'Thought', until, keepAliveMs: 20 } : { then: 'hang' },
  );
  let silent: Promise<unknown> | undefined;
  const onText = () => {
    silent = failure([user('silent')]).finally(release);
  };
  expect(await ask([user('lively')], { onText })).toMatchObject({ finish: 'stop' });
  expect(await silent).toMatchObject({ message: expect.stringContaining('stallTimeout') });
});

test('a call that was aborted beforehand sends nothing', async () => {
  const { ask, requests } = await connect({}, () => 'Hi');
  await expect(ask([user('first')], { signal: AbortSignal.abort() })).rejects.toThrow();
  await ask([user('second')]);
  expect(requests.map(({ prompt }) => prompt)).toEqual(['second']);
});

test('an AI SDK package that is not installed is named', async () => {
  expect(await client({ api: 'ai-sdk', package: '@ai-sdk/absent' }).failure()).toMatchObject({
    kind: 'unavailable',
    message: expect.stringContaining('@ai-sdk/absent'),
  });
});
