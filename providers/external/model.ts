import { findModel } from '../../src/config/models.js';
import { knownPrice } from '../../src/config/prices.js';
import type { Config, ModelConfig } from '../../src/config/schema.js';
import type { Effort } from '../../src/contract/model.js';
import type { Draft } from '../../src/contract/provider.js';
import type { Price } from '../../src/contract/usage.js';
import type { ExternalSettings } from './types.js';

/** Agent definitions that were written for Claude Code name their model in these ways. */
const CLAUDE_ALIAS = /^(haiku|sonnet|opus|opusplan|fable)(\[1m\])?$/i;

/** The vendor's id for the model that a task asks for. Nothing means the agent's own choice. */
export function modelFor(asked: string | undefined, settings: ExternalSettings, config: Config): string | undefined {
  const name = nameOf(asked, settings);
  return configuredAs(name, config)?.model ?? name;
}

export const effortFor = ({ model, effort }: Draft, settings: ExternalSettings, config: Config): Effort | undefined =>
  effort ?? settings.effort ?? configuredAs(nameOf(model, settings), config)?.effort;

const configuredAs = (name: string | undefined, { models }: Config): ModelConfig | undefined =>
  name !== undefined && Object.hasOwn(models, name) ? models[name] : undefined;

function nameOf(asked: string | undefined, settings: ExternalSettings): string | undefined {
  const isAlias = asked !== undefined && settings.type !== 'claude-code' && CLAUDE_ALIAS.test(asked);
  return asked === undefined || asked === 'default' || asked === 'inherit' || isAlias ? settings.model : asked;
}

export function priceFor(model: string | undefined, { type }: ExternalSettings, config: Config): Price | undefined {
  if (model === undefined) return undefined;
  const configured = findModel(config, model);
  return configured?.price ?? (type === 'codex' ? listPrice('openai-chat', model) : undefined);
}

export const listPrice = (api: ModelConfig['api'], model: string): Price | undefined =>
  knownPrice({ api, model } as ModelConfig);
