import type { ModelConfig } from '../config/schema.js';
import { traitsOf } from './claude.js';
import type { JsonObject } from './history.js';

/** The APIs' names for the limit, and the AI SDK's. */
const NAMES = ['max_output_tokens', 'max_completion_tokens', 'max_tokens', 'maxOutputTokens'];

/** The limit on one reply that the user set, in any of the ways that there are to set one. */
export function configuredOutputLimit({ maxOutputTokens, options = {} }: ModelConfig): number | undefined {
  return [maxOutputTokens, ...NAMES.map((name) => options[name])].find((limit) => typeof limit === 'number');
}

/** The model's own limit, for an API that takes no request without one. */
export function requiredOutputLimit({ api, model }: ModelConfig): number | undefined {
  return api === 'anthropic' ? traitsOf(model).outputLimit : undefined;
}

/** The user's options without a limit, since each call brings its own. */
export function optionsWithoutLimit({ options = {} }: ModelConfig): JsonObject {
  return Object.fromEntries(Object.entries(options).filter(([name]) => !NAMES.includes(name)));
}
