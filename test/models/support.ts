import { onTestFinished } from 'vitest';
import { configSchema, type ModelConfig } from '../../src/config/schema.js';
import { type Message, textBlocks } from '../../src/contract/message.js';
import type { ModelFailure } from '../../src/contract/model.js';
import { createModel } from '../../workers/models/index.js';
import { type ModelCall, ModelError } from '../../workers/models/model.js';
import { type MockScript, startMockModel } from '../support/mock-model.js';

export const KEY = 'sk-dummy-0123456789';
export const user = (text: string): Message => ({ role: 'user', content: textBlocks(text) });
export const sse = (...events: object[]) => events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join('');

const preamble = {
  system: 'Be brief.',
  tools: [{ name: 'lookup', description: 'Finds a key.', parameters: { type: 'object', properties: {} } }],
};

export function client(settings: object, key = KEY) {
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
  return { ask, failure, streamed };
}

export async function connect(settings: object, script: MockScript) {
  const mock = await startMockModel(script);
  onTestFinished(mock.close);
  return { ...client({ baseUrl: mock.url, ...settings }), ...mock };
}
