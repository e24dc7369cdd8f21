import type { ModelConfig } from '../config/schema.js';
import { traitsOf } from './claude.js';
import type { JsonObject } from './history.js';

const NAMES = ['max_output_tokens', 'max_completion_tokens', 'max_tokens', 'maxOutputTokens'];

export function configuredOutputLimit({ maxOutputTokens, options = {} }: ModelConfig): number | undefined {
  return [maxOutputTokens, ...NAMES.map((name) => options[name])].find((limit) => typeof limit === 'number');
}

/** The model's own limit, for an API that takes no request without one. */
export function requiredOutputLimit({ api, model }: ModelConfig): number | undefined {
  return api === 'anthropic' ? traitsOf(model).outputLimit : undefined;
}

/** Whether the model is given a number of tokens to think for, which must be less than its limit. */
export function thinksByBudget({ api, model, effort, options = {} }: ModelConfig): boolean {
  if (/budget_?tokens/i.test(JSON.stringify(options))) return true;
  const isClaudes = api === 'anthropic' || (api === 'ai-sdk' && model.includes('claude'));
  return isClaudes && (effort ?? 'none') !== 'none' && traitsOf(model).thinking === 'budget';
}

/** The user's options that are sent as they are: each call brings its own limit, and their tools join the child's. */
export function plainOptions({ options = {} }: ModelConfig): JsonObject {
  return Object.fromEntries(Object.entries(options).filter(([name]) => name !== 'tools' && !NAMES.includes(name)));
}
