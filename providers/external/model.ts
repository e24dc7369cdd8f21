import { findModel } from '../../src/config/models.js';
import { knownPrice } from '../../src/config/prices.js';
import type { Config, ModelConfig } from '../../src/config/schema.js';
import type { Price } from '../../src/contract/usage.js';
import type { ExternalSettings } from './backend.js';

/** Agent definitions that were written for Claude Code name their model in these ways. */
const CLAUDE_ALIAS = /^(haiku|sonnet|opus|opusplan|fable)(\[1m\])?$/i;

/** The vendor's id for the model that a task asks for. Nothing means the agent's own choice. */
export function modelFor(
  asked: string | undefined,
  settings: ExternalSettings,
  { models }: Config,
): string | undefined {
  const isAlias = asked !== undefined && settings.type !== 'claude-code' && CLAUDE_ALIAS.test(asked);
  const name = asked === undefined || asked === 'default' || asked === 'inherit' || isAlias ? settings.model : asked;
  return name !== undefined && Object.hasOwn(models, name) ? models[name]?.model : name;
}

/** The price that the config gives a model, or else its vendor's list price. */
export function priceFor(model: string | undefined, { type }: ExternalSettings, config: Config): Price | undefined {
  if (model === undefined) return undefined;
  const configured = findModel(config, model);
  return configured?.price ?? (type === 'codex' ? listPrice('openai-chat', model) : undefined);
}

export const listPrice = (api: ModelConfig['api'], model: string): Price | undefined =>
  knownPrice({ api, model } as ModelConfig);
