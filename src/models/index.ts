import type { ModelConfig } from '../config/schema.js';
import { anthropicFormat } from './anthropic-request.js';
import type { Adjustments } from './corrections/adjustments.js';
import { correctingModel } from './corrections/index.js';
import { presentable, responseFailure } from './failure.js';
import { secretsOf } from './headers.js';
import { type Model, ModelError, type Preamble, type WireFormat } from './model.js';
import { openAiFormat } from './openai-request.js';
import { responsesFormat } from './responses-request.js';
import { streamingModel } from './streaming.js';

const FORMATS = { 'openai-chat': openAiFormat, 'openai-responses': responsesFormat, anthropic: anthropicFormat };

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

function wireModel(
  apiKey: string | undefined,
  config: ModelConfig,
  preamble: Preamble,
  adjustments: Adjustments,
): Model {
  const { api, stallTimeout } = config;
  if (api !== 'ai-sdk') return sentOrBatched(FORMATS[api](config, apiKey, preamble, adjustments), stallTimeout);
  const model = import('./ai-sdk.js').then(({ aiSdkModel }) => aiSdkModel(config, apiKey, preamble));
  return async (call) => (await model)(call);
}

/** A batch's refusal comes up here as any other would, so that the same corrections answer it. */
function sentOrBatched(format: WireFormat, stallTimeout: number): Model {
  const streaming = streamingModel(format, stallTimeout);
  return (call) =>
    call.sendInBatch?.(format.encode(call)).then(({ status, body }) => {
      throw new ModelError(responseFailure(status, {}, body));
    }) ?? streaming(call);
}
