import type { ModelConfig, Settings } from './schema.js';

/** OpenAI's guide to the tier lets a call take this long. */
const FLEX_CALL_MS = 15 * 60_000;
/** For a task, and for a tier that has no capacity just now. */
const FLEX_PATIENCE_MS = 2 * 60 * 60_000;

/** OpenAI's APIs have the field. A server that refuses it is asked again without it. */
export const takesTier = ({ api }: ModelConfig): boolean => api.startsWith('openai-');

/** Asks each model that can for the half-price tier, and waits for as long as that may take. */
export function withFlexTier<Given extends Settings>(settings: Given): Given {
  const flex = (model: ModelConfig): ModelConfig => ({
    ...model,
    options: { ...model.options, service_tier: 'flex' },
    stallTimeout: Math.max(model.stallTimeout, FLEX_CALL_MS),
  });
  const models = Object.entries(settings.models).map(([name, model]) => [name, takesTier(model) ? flex(model) : model]);
  return {
    ...settings,
    models: Object.fromEntries(models),
    maxWait: Math.max(settings.maxWait, FLEX_PATIENCE_MS),
    budget: { timeout: FLEX_PATIENCE_MS, ...settings.budget },
  };
}

export function withoutTier({ options: { service_tier, ...options } = {}, ...model }: ModelConfig): ModelConfig {
  return { ...model, options };
}
