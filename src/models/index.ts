import type { ModelConfig } from '../config/schema.js';
import { anthropicDialect } from './anthropic-request.js';
import { correctingModel } from './corrections/index.js';
import type { Lessons } from './corrections/lessons.js';
import { streamingModel } from './exchange.js';
import { presentable } from './failure.js';
import { secretsOf } from './headers.js';
import { type Model, ModelError, type Preamble } from './model.js';
import { openAiDialect } from './openai-request.js';
import { responsesDialect } from './responses-request.js';

const DIALECTS = { 'openai-chat': openAiDialect, 'openai-responses': responsesDialect, anthropic: anthropicDialect };

export function createModel(config: ModelConfig, key: string | undefined, preamble: Preamble): Model {
  // A key that was read from a file often ends in a line break.
  const apiKey = key?.trim();
  const model = correctingModel(config, preamble, (...corrected) => wireModel(apiKey, ...corrected));
  return (call) =>
    model(call).catch((error) => {
      if (!(error instanceof ModelError)) throw error;
      const failure = presentable(error.failure, secretsOf(config, apiKey));
      // Some vendors block a prompt with an error, where others do it with a finish reason.
      if (error.failure.complaint?.fault !== 'blocked') throw new ModelError(failure);
      return { content: [], finish: 'refusal', reason: failure.message, usage: failure.usage };
    });
}

function wireModel(apiKey: string | undefined, config: ModelConfig, preamble: Preamble, lessons: Lessons): Model {
  const { api, stallTimeout } = config;
  if (api !== 'ai-sdk')
    return streamingModel({ dialect: DIALECTS[api](config, apiKey, preamble, lessons), stallTimeout });
  const model = import('./ai-sdk.js').then(({ aiSdkModel }) => aiSdkModel(config, apiKey, preamble));
  return async (call) => (await model)(call);
}
