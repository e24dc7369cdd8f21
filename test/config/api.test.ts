import { afterEach, expect, test, vi } from 'vitest';
import { chooseModel } from '../../src/config/model-choice.js';
import { knownPrice } from '../../src/config/prices.js';
import { resolveConfig } from '../../src/config/resolve.js';
import { modelSchema } from '../../src/config/schema.js';
import { openRuntime, setUp } from '../support/runtime.js';

afterEach(() => vi.unstubAllEnvs());

const AZURE = 'https://mine.openai.azure.com/openai';

test.each([
  [undefined, 'openai-responses'],
  ['https://api.openai.com/v1', 'openai-responses'],
  ['https://eu.api.openai.com/v1/', 'openai-responses'],
  [`${AZURE}/v1`, 'openai-responses'],
  ['https://mine.cognitiveservices.azure.com/openai/v1', 'openai-responses'],
  ['https://mine.services.ai.azure.com/openai/v1', 'openai-responses'],
  ['http://127.0.0.1:8080/v1/responses', 'openai-responses'],
  ['https://api.openai.com/v1/chat/completions', 'openai-chat'],
  [`${AZURE}/deployments/big?api-version=2024-10-21`, 'openai-chat'],
  ['https://mine.services.ai.azure.com/models', 'openai-chat'],
  ['https://api.openai.com.example.com/v1', 'openai-chat'],
  ['http://127.0.0.1:8080/v1', 'openai-chat'],
])('%s speaks %s, in a config and after --base-url', (baseUrl, api) => {
  vi.stubEnv('OPENAI_API_KEY', 'dummy');
  vi.stubEnv('OPENAI_BASE_URL', '');
  expect(resolveConfig({ models: { default: { model: 'm', baseUrl } } }).models.default?.api).toBe(api);
  expect(chooseModel({}, undefined, { model: 'gpt-5.6-luna', baseUrl }).api).toBe(api);
});

test('--model stays on chat where OPENAI_BASE_URL names another server', () => {
  vi.stubEnv('OPENAI_API_KEY', 'dummy');
  vi.stubEnv('OPENAI_BASE_URL', 'http://127.0.0.1:8080/v1');
  expect(chooseModel({}, undefined, { model: 'gpt-5.6-luna' }).api).toBe('openai-chat');
});

test.each([
  [undefined, `${AZURE}/deployments/big`, 'openai-chat'],
  ['openai-chat', `${AZURE}/v1`, 'openai-chat'],
])("with api %s in the config, --base-url %s on the model's server speaks %s", (api, baseUrl, expected) => {
  const model = modelSchema.parse({ model: 'm', api, baseUrl: `${AZURE}/v1` });
  expect(chooseModel({ default: model }, model, { baseUrl }).api).toBe(expected);
});

test('a model whose options only chat takes stays on chat, and has the same price on either API', () => {
  const [chat, responses] = [{ seed: 1 }, { temperature: 1 }].map((options) =>
    modelSchema.parse({ model: 'gpt-5.4', options }),
  );
  expect([chat.api, responses.api]).toEqual(['openai-chat', 'openai-responses']);
  expect(knownPrice(responses)).toEqual({ ...knownPrice(chat), input: expect.any(Number) });
});

test('a child that began on chat goes on with it, at the address and with the key of a model that is now on Responses', async () => {
  const [first, moved] = [await setUp(() => 'One.'), await setUp(() => 'Two.')];
  const { id } = await (await first.runtime.startContinuable('spawn', { prompt: 'x' })).result;
  await first.runtime.suspend();
  vi.stubEnv('NEW_KEY', 'the-new-key');
  const model = { model: 'mock', api: 'openai-responses', baseUrl: moved.model.url, apiKeyEnv: 'NEW_KEY' };
  const later = await openRuntime({ ...first.config, models: { default: model } });
  expect(await (await later.followup(id, 'More.')).result).toMatchObject({ output: 'Two.' });
  expect(moved.model.requests).toMatchObject([
    { path: '/v1/chat/completions', headers: { authorization: 'Bearer the-new-key' } },
  ]);
});
