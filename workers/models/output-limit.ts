import type { ModelConfig } from '../../src/config/schema.js';

/** The limit on one reply that the user set, in any of the ways that there are to set one. */
export function configuredOutputLimit({ maxOutputTokens, options = {} }: ModelConfig): number | undefined {
  const limit = maxOutputTokens ?? options.max_output_tokens ?? options.max_completion_tokens ?? options.max_tokens;
  return typeof limit === 'number' ? limit : undefined;
}

/** The model's own limit, for an API that takes no request without one. */
export function requiredOutputLimit({ api }: ModelConfig): number | undefined {
  return api === 'anthropic' ? 64_000 : undefined;
}
