import type { ModelConfig } from '../../config/schema.js';
import type { BatchApi } from '../../contract/batch.js';
import { anthropicBatches } from './anthropic.js';
import { openAiBatches } from './openai.js';

export const createBatchApi = (config: ModelConfig, apiKey: string | undefined): BatchApi =>
  (config.api === 'anthropic' ? anthropicBatches : openAiBatches)(config, apiKey?.trim());
