import { expect, test } from 'vitest';
import { applyOverrides } from '../../src/config/overrides.js';
import { knownPrice } from '../../src/config/prices.js';
import { configSchema } from '../../src/config/schema.js';
import { readPrice } from '../../src/config/written.js';
import { toUsage } from '../../src/contract/usage.js';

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

test("a gateway that is sent a vendor's key is taken to charge that vendor's prices", () => {
  const gateway = { baseUrl: 'http://127.0.0.1:4000/v1', apiKeyEnv: 'OPENAI_API_KEY' };
  expect(priceOf({ ...gateway, model: 'gpt-4o-mini' })).toMatchObject({ input: 0.15, estimated: true });
  expect(priceOf({ ...gateway, model: 'qwen3' })).toBeUndefined();
});

test("a model's own price wins", () => {
  expect(priceOf({ model: 'gpt-4o-mini', price: { input: 7, output: 9 } })).toEqual({ input: 7, output: 9 });
});

const SONNET = { api: 'anthropic', model: 'claude-sonnet-4-5' };
const OPUS = { api: 'anthropic', model: 'claude-opus-5' };

test.each([
  ['a short request', SONNET, { inputTokens: 200_000 }, 0.6 + 0.015],
  ['a long request', SONNET, { inputTokens: 300_000 }, 1.8 + 0.0225],
  ['a part of a long request', SONNET, { inputTokens: 0, requestTokens: 300_000 }, 0.0225],
  ['cache writes', SONNET, { cacheWriteTokens: 100_000, cacheWrite1hTokens: 40_000 }, 0.225 + 0.24 + 0.015],
  ['a tier that was not asked for', { model: 'gpt-5.4' }, { serviceTier: 'priority' }, 0.5 + 0.03],
  ['the flex tier', { model: 'gpt-5.4' }, { serviceTier: 'flex' }, 0.125 + 0.0075],
  ['the tier that was asked for', { model: 'gpt-5.4', options: { service_tier: 'priority' } }, {}, 0.5 + 0.03],
  ['a lower tier', { model: 'gpt-5.4', options: { service_tier: 'priority' } }, { serviceTier: 'default' }, 0.265],
  ['a web search', OPUS, { webSearches: 3, serviceTier: 'standard us' }, 0.525 * 1.1 + 0.03],
  ['a file search', { model: 'gpt-5.4' }, { fileSearches: 2 }, 0.265 + 0.005],
  ['fast mode in the US', { ...OPUS, options: { speed: 'fast' } }, { serviceTier: 'fast us' }, 0.525 * 2.2],
])('%s has its own rates', (_, model, counts, cost) => {
  const usage = toUsage({ inputTokens: 100_000, outputTokens: 1000, ...counts }, priceOf(model), 1);
  expect(usage).toMatchObject({ cost: expect.closeTo(cost, 9), estimated: false });
});

test.each([
  ['anthropic', 'claude-opus-5-6', 'claude-opus-5-5'],
  ['anthropic', 'claude-opus-4-9-20990101', 'claude-opus-4-8'],
  ['anthropic', 'claude-haiku-99', 'claude-haiku-5-5'],
  ['anthropic', 'claude-limerick-1', 'claude-opus-4-1'],
  ['openai-responses', 'gpt-99-nano', 'gpt-5.4-nano'],
])('on %s, %s is estimated at the price of %s', (api, model, relative) => {
  const usageOf = (model) => toUsage({ inputTokens: 1000, outputTokens: 1000 }, priceOf({ api, model }), 1);
  expect(usageOf(model)).toEqual({ ...usageOf(relative), estimated: true });
});

test('--price is for the model or the agent that the run uses', () => {
  const settings = configSchema.parse({ models: { only: { model: 'm', baseUrl: 'http://127.0.0.1:1/v1' } } });
  const price = readPrice('$0.5, 15');
  expect(applyOverrides(settings, { price }).models.default).toMatchObject({
    model: 'm',
    price: { input: 0.5, output: 15 },
  });
  expect(applyOverrides(settings, { price, provider: 'codex' }).providers.codex).toMatchObject({ price });
  for (const text of ['3', '3,', '-1,2', '1,5,2']) expect(() => readPrice(text)).toThrow('such as 3,15');
});

test('a tier that the list lacks costs as much as the dearest, whether it was asked for or only served', () => {
  const usageOf = (serviceTier, options = {}) =>
    toUsage({ inputTokens: 1000, outputTokens: 1000, serviceTier }, priceOf({ model: 'gpt-5.4', options }), 1);
  const guess = { ...usageOf('priority'), estimated: true };
  expect([usageOf('ultrafast'), usageOf(undefined, { service_tier: 'ultrafast' })]).toEqual([guess, guess]);
  expect(usageOf('auto')).toEqual(usageOf('default'));
});
