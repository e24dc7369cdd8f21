import type { ModelConfig } from '../../src/config/schema.js';
import { anthropicDialect } from './anthropic-request.js';
import { streamingModel } from './exchange.js';
import type { Model, Preamble } from './model.js';
import { openAiDialect } from './openai-request.js';
import { responsesDialect } from './responses-request.js';

export function createModel(config: ModelConfig, key: string | undefined, preamble: Preamble): Model {
  // A key that was read from a file often ends in a line break.
  const apiKey = key?.trim();
  const { stallTimeout } = config;
  switch (config.api) {
    case 'openai-chat':
      return streamingModel({ dialect: openAiDialect(config, apiKey, preamble), apiKey, stallTimeout });
    case 'openai-responses':
      return streamingModel({ dialect: responsesDialect(config, apiKey, preamble), apiKey, stallTimeout });
    case 'anthropic':
      return streamingModel({ dialect: anthropicDialect(config, apiKey, preamble), apiKey, stallTimeout });
    case 'ai-sdk': {
      let model: Promise<Model> | undefined;
      return async (call) => {
        model ??= import('./ai-sdk.js').then(({ aiSdkModel }) => aiSdkModel(config, apiKey, preamble));
        return (await model)(call);
      };
    }
  }
}
