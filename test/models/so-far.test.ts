import { expect, test } from 'vitest';
import { AnthropicReader } from '../../src/models/anthropic-reply.js';
import { OpenAiReader } from '../../src/models/openai-reply.js';
import { ResponsesReader } from '../../src/models/responses-reply.js';

function after(reader, events) {
  for (const event of events) reader.read(JSON.stringify(event));
  return reader;
}
const chat = (...events) => after(new OpenAiReader('m', true), events);
const responses = (...events) => after(new ResponsesReader('m', true, undefined), events);
const anthropic = (...events) => after(new AnthropicReader('m'), events);

test('the arguments of a call that is not whole are a part of the reply so far', () => {
  const half = '{"path":"a';
  const readers = [
    chat({ choices: [{ delta: { tool_calls: [{ index: 0, function: { arguments: half } }] } }] }),
    responses({ type: 'response.function_call_arguments.delta', delta: half }),
    anthropic(
      { type: 'content_block_start', index: 0, content_block: { type: 'tool_use', id: 'a' } },
      { type: 'content_block_delta', index: 0, delta: { type: 'input_json_delta', partial_json: half } },
    ),
  ];
  expect(readers.map((reader) => reader.soFar())).toMatchObject(Array(3).fill({ written: half, reasonsUnseen: false }));
});

test('reasoning that has begun and shows nothing is noted', () => {
  const readers = [
    chat({ choices: [{ delta: { reasoning_details: [{ type: 'reasoning.encrypted' }] } }] }),
    responses({ type: 'response.output_item.added', item: { type: 'reasoning' } }),
    anthropic({ type: 'content_block_start', index: 0, content_block: { type: 'thinking' } }),
  ];
  expect(readers.map((reader) => reader.soFar().reasonsUnseen)).toEqual([true, true, true]);
});

test('the counts name the tier that served the call', () => {
  const usage = { input_tokens: 5, cache_creation_input_tokens: 3, cache_creation: { ephemeral_1h_input_tokens: 2 } };
  const readers = [
    chat({ service_tier: 'flex' }, { usage: { prompt_tokens: 5 } }),
    responses({ type: 'response.completed', response: { usage, service_tier: 'priority' } }),
    anthropic({ type: 'message_start', message: { usage: { ...usage, speed: 'fast', inference_geo: 'us' } } }),
  ];
  expect(readers.map((reader) => reader.soFar().counts)).toMatchObject([
    { serviceTier: 'flex' },
    { serviceTier: 'priority' },
    { serviceTier: 'fast us', inputTokens: 8, cacheWrite1hTokens: 2 },
  ]);
});
