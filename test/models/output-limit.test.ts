import { expect, test } from 'vitest';
import { modelSchema } from '../../src/config/schema.js';
import { configuredOutputLimit, requiredOutputLimit } from '../../src/models/output-limit.js';

test.each([
  ['claude-opus-5-6', 128_000],
  ['claude-fable-5-2', 128_000],
  ['claude-sonnet-4-6', 128_000],
  ['anthropic/claude-opus-4.7', 128_000],
  ['claude-haiku-4-5-20251001', 64_000],
  ['anthropic.claude-opus-4-5-20251101-v1:0', 64_000],
  ['claude-sonnet-4-20250514', 64_000],
  ['claude-opus-4-1', 32_000],
  ['claude-opus-4-20250514', 32_000],
  ['claude-3-haiku-20240307', 4096],
  ['qwen3', 32_000],
])("%s is asked for up to %i tokens, on Anthropic's API alone", (model, limit) => {
  const limits = ['anthropic', 'openai-chat'].map((api) => requiredOutputLimit(modelSchema.parse({ api, model })));
  expect(limits).toEqual([limit, undefined]);
});

test.each([
  [{}, undefined],
  [{ options: { max_tokens: 5 } }, 5],
  [{ options: { maxOutputTokens: 6 } }, 6],
  [{ maxOutputTokens: 7, options: { max_output_tokens: 5 } }, 7],
])('the limit of %j is %s', (settings, limit) => {
  expect(configuredOutputLimit(modelSchema.parse({ model: 'mock', ...settings }))).toBe(limit);
});
