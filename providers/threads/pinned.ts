import { filledHeaders } from '../../src/config/headers.js';
import { findModel } from '../../src/config/models.js';
import type { Config, ModelConfig } from '../../src/config/schema.js';
import type { Backend } from '../../src/contract/backend.js';
import type { ProviderPlan } from '../../src/contract/child.js';
import { invalid } from '../../src/contract/errors.js';
import { messageOf } from '../../src/util/errors.js';

export interface Pinned {
  /** Its model's name in the config, and what that stood for. Its headers have names, and no values. */
  name: string;
  model: ModelConfig;
  modules: string[];
  userTools: string[];
}

export function pinnedOf({ pinned }: ProviderPlan): Pinned | undefined {
  return (pinned as Partial<Pinned> | undefined)?.modules ? (pinned as unknown as Pinned) : undefined;
}

/** A short value would get past the redactor, so none is stored. */
export const withoutHeaderValues = ({ headers, ...model }: ModelConfig): ModelConfig => ({
  ...model,
  ...(headers && { headers: Object.fromEntries(Object.keys(headers).map((name) => [name, ''])) }),
});

/**
 * The model and its effort are the child's for life, but its address, key and headers are whatever the config now says
 * that they are. It throws if the key or a header is not to be had.
 */
export function modelToCall(pinned: Pinned, config: Config): { model: ModelConfig; apiKey: string | undefined } {
  const model = asConfiguredNow(pinned, config);
  const apiKey = model.apiKeyEnv && process.env[model.apiKeyEnv];
  if (model.apiKeyEnv && !apiKey) {
    throw invalid(`The variable ${model.apiKeyEnv} is not set; set it to the model's key, or remove apiKeyEnv.`);
  }
  return { model: { ...model, effort: pinned.model.effort, headers: filledHeaders(model.headers) }, apiKey };
}

/** Why this process cannot call a plan's model, if it cannot. */
export function lackOf(plan: ProviderPlan, config: Config): string | undefined {
  const pinned = pinnedOf(plan);
  try {
    if (pinned) modelToCall(pinned, config);
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}

/** Limits belong to a key, and a key may also be in a header. */
export function backendOf({ name, model: then }: Pinned, config: Config): Backend {
  const now = findModel(config, name);
  const { model, api, baseUrl, apiKeyEnv, headers } = now?.model === then.model ? now : then;
  const host = baseUrl?.split('/')[2]?.split('@').at(-1) ?? api;
  return {
    id: JSON.stringify([model, baseUrl ?? host, apiKeyEnv, headers]),
    name: `${model} at ${host}${apiKeyEnv ? ` (${apiKeyEnv})` : ''}`,
  };
}

export function asConfiguredNow({ name, model: then }: Pinned, config: Config): ModelConfig {
  const now = findModel(config, name);
  if (now?.model === then.model) {
    if (now.api === then.api) return now;
    // One server has both of OpenAI's APIs, but a history and its options belong to one of them.
    if ([now, then].every(({ api }) => api.startsWith('openai-')))
      return { ...then, baseUrl: now.baseUrl, apiKeyEnv: now.apiKeyEnv, headers: now.headers };
  }
  const names = Object.keys(then.headers ?? {});
  if (names.length === 0) return then;
  if (now && now.api === then.api && now.baseUrl === then.baseUrl) return { ...then, headers: now.headers };
  throw invalid(
    `This child's model is sent headers (${names.join(', ')}) whose values are not stored, and the config's model ` +
      `"${name}" is now gone or on another server; put it back, or start the task again.`,
  );
}
