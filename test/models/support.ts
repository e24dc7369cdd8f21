import { onTestFinished } from 'vitest';
import { configSchema, type ModelConfig } from '../../src/config/schema.js';
import { type Message, textBlocks } from '../../src/contract/message.js';
import type { ModelFailure } from '../../src/contract/model.js';
import { createModel } from '../../src/models/index.js';
import { type ModelCall, ModelError, type Preamble } from '../../src/models/model.js';
import { type MockScript, startMockModel } from '../support/mock-model.js';

export const KEY = 'sk-dummy-0123456789';
export const user = (text: string): Message => ({ role: 'user', content: textBlocks(text) });
export const sse = (...events: object[]) => events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join('');

export const PREAMBLE: Preamble = {
  system: 'Be brief.',
  tools: [{ name: 'lookup', description: 'Finds a key.', parameters: { type: 'object', properties: {} } }],
};

export const FORMATS = [
  { api: 'openai-chat' },
  { api: 'openai-responses' },
  { api: 'anthropic' },
  { api: 'ai-sdk', package: '@ai-sdk/anthropic' },
  { api: 'ai-sdk', package: 'ai-sdk-anthropic-v4' },
];

export function client(settings: object, key = KEY, preamble = PREAMBLE) {
  const { models } = configSchema.parse({ models: { default: { model: 'mock', ...settings } } });
  const model = createModel(models.default as ModelConfig, key, preamble);
  const streamed: string[] = [];
  const ask = (messages = [user('Hello')], call: Partial<ModelCall> = {}) =>
    model({
      messages,
      inherited: 0,
      outputLimit: undefined,
      signal: new AbortController().signal,
      onText: (text) => streamed.push(text),
      ...call,
    });
  const failure = (...args: Parameters<typeof ask>): Promise<ModelFailure> =>
    ask(...args).then(
      (reply) => Promise.reject(new Error(`Expected a failure, got ${JSON.stringify(reply)}`)),
      (error) => (error instanceof ModelError ? error.failure : Promise.reject(error)),
    );
  /** Asks again after each corrected failure, as a host does. */
  const persist = (...args: Parameters<typeof ask>): ReturnType<typeof ask> =>
    ask(...args).catch((error) => (error.failure?.corrected ? persist(...args) : Promise.reject(error)));
  return { ask, failure, persist, streamed };
}

export async function connect(settings: object, script: MockScript, preamble = PREAMBLE) {
  const mock = await startMockModel(script);
  onTestFinished(mock.close);
  return { ...client({ baseUrl: mock.url, ...settings }, KEY, preamble), ...mock };
}
