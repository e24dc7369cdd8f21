import type { Config } from '../../src/config/schema.js';
import { type BatchApi, BatchError, type ProviderBatches } from '../../src/contract/batch.js';
import type { ProviderPlan } from '../../src/contract/child.js';
import { callsOf } from '../../src/contract/message.js';
import { BATCH_LIMITS } from '../../src/models/batches/limits.js';
import { messageOf } from '../../src/util/errors.js';
import { asNotBegun } from './cut-off-calls.js';
import { modelToCall, type Pinned, pinnedOf } from './pinned.js';

/** The batch API of a plan's model. Its code is loaded, and its key looked for, only when the vendor is called. */
export function batchesOf(plan: ProviderPlan, config: Config): ProviderBatches {
  const pinned = pinnedOf(plan) as Pinned;

  async function api(): Promise<BatchApi> {
    const { createBatchApi } = await import('../../src/models/batches/index.js');
    try {
      const { model, apiKey } = modelToCall(pinned, config);
      return createBatchApi(model, apiKey);
    } catch (error) {
      throw new BatchError(messageOf(error), { status: 401, body: messageOf(error) });
    }
  }

  return {
    limits: BATCH_LIMITS[pinned.model.api === 'anthropic' ? 'anthropic' : 'openai'],
    api,
    checkpointAfter: ({ content }) => asNotBegun(callsOf(content), { tools: plan.tools ?? [] }),
  };
}
