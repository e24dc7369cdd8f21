import { LLMock } from '@copilotkit/aimock';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { callsOf, textOf } from '../../src/contract/message.js';
import { OpenAiReader } from '../../src/models/openai-reply.js';
import { client, connect, sse, user } from './support.js';

const delta = (delta: object) => ({ choices: [{ delta }] });
const stop = { choices: [{ delta: {}, finish_reason: 'stop' }] };

test.each([
  [{ prompt_tokens: 10, completion_tokens: 2, prompt_cache_hit_tokens: 8 }, { cachedTokens: 8 }],
  [{ prompt_tokens: 10, completion_tokens: 2, total_tokens: 40 }, { outputTokens: 30 }],
  [{ prompt_tokens: 10, completion_tokens: 2, cost: 0.5 }, { cost: 0.5 }],
])("a compatible server's usage is read: %j", async (usage, counts) => {
  const { ask } = await connect({}, () => ({ raw: sse({ ...stop, usage }).trimEnd() }));
  expect((await ask()).usage).toMatchObject({ inputTokens: 10, ...counts });
});

test.each(['openai-chat', 'anthropic'])('%s: usage that was not sent is absent, not zero', async (api) => {
  const { ask } = await connect({ api }, () => ({ text: 'Hi', usage: null }));
  expect((await ask()).usage).toBeUndefined();
});

test('events that look alike are read as a full parse would read them', () => {
  const text = fc.string({
    unit: fc.constantFrom('a', 'é', '"', '\\', '\n', '"content":', '","reasoning":"'),
    maxLength: 3,
  });
  const part = fc.record({ content: text, reasoning: fc.constantFrom(undefined, undefined, undefined, 'r') });
  fc.assert(
    fc.property(fc.array(part, { maxLength: 12 }), (parts) => {
      const reader = new OpenAiReader('mock', false);
      const streamed = [...parts.map(delta), stop].map((event) => reader.read(JSON.stringify(event)));
      expect(streamed).toEqual([...parts.map(({ content }) => content), '']);
      const whole = ['reasoning', 'content'].map((key) => parts.map((each) => each[key]).join('')).filter(Boolean);
      expect(reader.reply()?.content).toMatchObject(whole.map((text) => ({ text })));
    }),
    { seed: 1, numRuns: 500 },
  );
});

test('a refusal keeps its words', async () => {
  const { ask } = await connect({}, () => ({ raw: sse(delta({ refusal: 'No.' }), stop) }));
  expect(await ask()).toMatchObject({ finish: 'refusal', content: [{ text: 'No.' }] });
});

test('signed reasoning goes back whole, and calls without an index stay apart', async () => {
  const detail = (fields: object) => ({ type: 'reasoning.text', index: 0, ...fields });
  const extra_content = { google: { thought_signature: 'signed' } };
  const raw = sse(
    ...[{ text: 'Hm' }, { text: 'm.' }, { signature: 'sig' }].map((part) =>
      delta({ reasoning_details: [detail(part)] }),
    ),
    delta({ tool_calls: [{ function: { name: 'a', arguments: '{}' }, extra_content }] }),
    delta({ tool_calls: [{ function: { name: 'b', arguments: { x: 1 } } }] }),
    stop,
  );
  const { ask, requests } = await connect({}, () => ({ raw }));
  const { content } = await ask();
  await ask([user('Hello'), { role: 'assistant', content: JSON.parse(JSON.stringify(content)) }]);
  expect(requests[1].body.messages[2]).toMatchObject({
    reasoning_details: [detail({ text: 'Hmm.', signature: 'sig' })],
    tool_calls: [{ function: { name: 'a' }, extra_content }, { function: { name: 'b', arguments: '{"x":1}' } }],
  });
});

test('redacted thinking goes back untouched, and cache writes count as input', async () => {
  const block = { type: 'redacted_thinking', data: 'sealed' };
  const raw = sse(
    {
      type: 'message_start',
      message: { usage: { input_tokens: 1, cache_creation_input_tokens: 90, output_tokens: 1 } },
    },
    { type: 'ping' },
    { type: 'content_block_start', index: 0, content_block: block },
    { type: 'message_delta', delta: { stop_reason: 'end_turn' }, usage: { input_tokens: null, output_tokens: 5 } },
  );
  const { ask, requests } = await connect({ api: 'anthropic' }, () => ({ raw }));
  const { content, usage } = await ask();
  expect(usage).toEqual({ inputTokens: 91, outputTokens: 5, cachedTokens: 0, cacheWriteTokens: 90 });
  await ask([user('Hello'), { role: 'assistant', content }, user('And?')]);
  expect(requests[1].body.messages[1].content[0]).toEqual(block);
});

test('anthropic: a reply that failed its enforced schema gives no call to run, and is tried again', async () => {
  const raw = sse(
    { type: 'content_block_start', index: 0, content_block: { type: 'tool_use', id: 'a', name: 'lookup', input: {} } },
    { type: 'message_delta', delta: { stop_reason: 'schema_enforcement_failed' }, usage: { output_tokens: 5 } },
    { type: 'message_stop' },
  );
  const { failure } = await connect({ api: 'anthropic' }, () => ({ raw }));
  expect(await failure()).toMatchObject({ kind: 'transient', billed: true });
});

test.each(['openai-chat', 'anthropic'])("%s holds a conversation with someone else's mock", async (api) => {
  const mock = new LLMock({ port: 0, host: '127.0.0.1', chunkSize: 3 });
  mock.on({ toolCallId: 'call_a' }, { content: 'It is sunny in Zürich.' });
  mock.onMessage('Weather?', { toolCalls: [{ id: 'call_a', name: 'lookup', arguments: '{"city":"Zürich"}' }] });
  const { ask, failure } = client({ api, baseUrl: `${await mock.start()}/v1` });
  onTestFinished(() => mock.stop());

  const { content } = await ask([user('Weather?')]);
  expect(callsOf(content)).toMatchObject([{ id: 'call_a', name: 'lookup', arguments: '{"city":"Zürich"}' }]);
  const result = { callId: 'call_a', name: 'lookup', content: 'sunny' };
  const answer = await ask([user('Weather?'), { role: 'assistant', content }, { role: 'tool', content: [result] }]);
  expect([textOf(answer.content), answer.finish]).toEqual(['It is sunny in Zürich.', 'stop']);
  mock.nextRequestError(429, { message: 'Slow down' });
  expect(await failure([user('Weather?')])).toMatchObject({ kind: 'rate-limit', message: 'HTTP 429: Slow down' });
});
