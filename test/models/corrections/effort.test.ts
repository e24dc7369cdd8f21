import { describe, expect, test } from 'vitest';
import { modelSchema } from '../../../src/config/schema.js';
import { callOptions } from '../../../src/models/ai-sdk-options.js';
import type { SdkModel } from '../../../src/models/ai-sdk-package.js';
import type { ModelCall } from '../../../src/models/model.js';
import { openAiFormat } from '../../../src/models/openai-request.js';
import { connect, FORMATS, PREAMBLE } from '../support.js';

async function bodyOf(settings: object, outputLimit = 60_000) {
  const { ask, requests } = await connect(settings, () => 'Hi');
  await ask(undefined, { outputLimit });
  return requests[0].body;
}

test("an effort wins over one in OpenAI's options, and leaves the rest", async () => {
  expect((await bodyOf({ effort: 'high', options: { reasoning_effort: 'low' } })).reasoning_effort).toBe('high');
  const options = { reasoning: { effort: 'low', summary: 'auto' } };
  const { reasoning } = await bodyOf({ api: 'openai-responses', effort: 'max', options });
  expect(reasoning).toEqual({ effort: 'max', summary: 'auto' });
});

test('OpenRouter gets its own form', () => {
  const config = modelSchema.parse({ model: 'mock', baseUrl: 'https://openrouter.ai/api/v1', effort: 'low' });
  const body = JSON.parse(openAiFormat(config, undefined, PREAMBLE).encode({ messages: [] } as unknown as ModelCall));
  expect([body.reasoning, body.reasoning_effort]).toEqual([{ effort: 'low' }, undefined]);
});

describe.each(FORMATS.slice(2))('$api $package', (format) => {
  test.each([
    ['claude-opus-5', 'xhigh', 60_000, { type: 'adaptive' }, 'xhigh'],
    ['claude-opus-5', 'none', 60_000, { type: 'disabled' }, undefined],
    ['claude-fable-5-1', 'none', 60_000, { type: 'adaptive' }, 'low'],
    ['claude-haiku-4-5', 'medium', 60_000, { type: 'enabled', budget_tokens: 8192 }, undefined],
    ['claude-haiku-4-5', 'max', 6000, { type: 'enabled', budget_tokens: 3000 }, undefined],
    ['claude-haiku-4-5', 'max', 1000, undefined, undefined],
  ])('%s at %s, within %i tokens', async (model, effort, limit, thinking, level) => {
    const body = await bodyOf({ ...format, model, effort }, limit);
    expect([body.max_tokens, body.thinking, body.output_config?.effort]).toEqual([limit, thinking, level]);
  });
});

test("an effort replaces a budget in Anthropic's options, and leaves the rest", async () => {
  const options = {
    thinking: { type: 'enabled', budget_tokens: 5000, display: 'omitted' },
    output_config: { effort: 'max', other: 1 },
  };
  const { thinking, output_config } = await bodyOf({
    api: 'anthropic',
    model: 'claude-opus-5',
    effort: 'low',
    options,
  });
  expect([thinking, output_config]).toEqual([
    { type: 'adaptive', display: 'omitted' },
    { effort: 'low', other: 1 },
  ]);
});

test.each([
  ['openai.responses', 'gpt-5.6', { openai: { reasoningEffort: 'high' } }],
  ['google.generative-ai', 'gemini-3-pro', { google: { thinkingConfig: { thinkingLevel: 'high' } } }],
  ['google.generative-ai', 'gemini-2.5-pro', { google: { thinkingConfig: { thinkingBudget: 16_384 } } }],
])('a v3 package %s gets its own option for %s', (provider, model, providerOptions) => {
  const sdkModel = { provider, specificationVersion: 'v3' } as SdkModel;
  expect(callOptions(modelSchema.parse({ model, effort: 'high' }), sdkModel, undefined)).toMatchObject({
    providerOptions,
  });
});

test.each([
  [
    'max',
    ['low', 'medium', 'high'],
    "'reasoning_effort' does not support 'max'. Supported values are: 'low', 'medium', and 'high'.",
    ['max', 'high'],
  ],
  [
    'none',
    ['low', 'high'],
    "'reasoning_effort' does not support 'none'. Supported values are: 'low' and 'high'.",
    ['none', 'low'],
  ],
  ['low', ['none', 'high'], "Bad reasoning_effort. Supported values are: 'none' and 'high'.", ['low', 'high']],
  ['max', ['high'], 'Bad reasoning_effort.', ['max', 'xhigh', 'high']],
  ['high', [], '"tiny" does not support thinking', ['high', undefined]],
  ['high', [], "Unsupported parameter: 'reasoning_effort'", ['high', undefined]],
])('%s becomes the nearest of %j after: %s', async (effort, levels: string[], error, sent) => {
  const { persist, ask, requests } = await connect({ effort }, ({ body: { reasoning_effort: level } }) =>
    !level || levels.includes(level) ? 'Hi' : { status: 400, error },
  );
  await persist();
  await ask();
  expect(requests.map(({ body }) => body.reasoning_effort)).toEqual([...sent, sent.at(-1)]);
});
