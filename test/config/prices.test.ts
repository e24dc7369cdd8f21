import { expect, test } from 'vitest';
import { knownPrice } from '../../src/config/prices.js';
import { configSchema } from '../../src/config/schema.js';

const priceOf = (model: object) => knownPrice(configSchema.parse({ models: { model } }).models.model);

test.each([
  { model: 'gpt-4o-mini' },
  { api: 'anthropic', model: 'claude-sonnet-4-5' },
  { model: 'deepseek-chat', baseUrl: 'https://api.deepseek.com/v1' },
  { api: 'ai-sdk', package: '/app/node_modules/@ai-sdk/openai/dist/index.js', model: 'gpt-4o' },
  { api: 'ai-sdk', package: '@ai-sdk/google', model: 'gemini-2.5-pro' },
])('$model has a list price', (model) => {
  const { input = 0, output = 0, cachedInput = 0 } = priceOf(model) ?? {};
  expect([0 < cachedInput, cachedInput < input, input < output]).toEqual([true, true, true]);
});

test.each([
  { model: 'no-such-model' },
  { api: 'ai-sdk', package: '/home/openai/mine.mjs', model: 'gpt-4o-mini' },
  { model: 'gpt-4o-mini', baseUrl: 'http://127.0.0.1:8080/v1' },
  { model: 'gpt-4o-mini', baseUrl: 'http://[::1]/v1' },
  { model: 'gpt-4o-mini', baseUrl: 'https://gateway.example.com/v1' },
])('no price is guessed for %j', (model) => {
  expect(priceOf(model)).toBeUndefined();
});

test("a model's own price wins", () => {
  expect(priceOf({ model: 'gpt-4o-mini', price: { input: 7, output: 9 } })).toEqual({ input: 7, output: 9 });
});
