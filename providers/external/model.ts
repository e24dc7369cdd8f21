import { knownPrice } from '../../src/config/prices.js';
import type { Config, ModelConfig } from '../../src/config/schema.js';
import type { Effort } from '../../src/contract/model.js';
import type { Price } from '../../src/contract/price.js';
import type { Draft } from '../../src/contract/provider.js';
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

/** The agents whose vendor is known, and the family that a model of any other name is priced as. */
const LISTS: Partial<Record<ExternalSettings['type'], { api: ModelConfig['api']; family: string }>> = {
  codex: { api: 'openai-responses', family: 'gpt' },
  'claude-code': { api: 'anthropic', family: 'claude' },
};

/** The price that the config gives the provider or the model, or else the vendor's list price. */
export function priceFor(model: string | undefined, settings: ExternalSettings, config: Config): Price | undefined {
  const own = settings.price ?? configuredPrice(model, config);
  const list = LISTS[settings.type];
  if (own || !list) return own;
  // Claude Code adds the size of the context to a name, and Bedrock and Vertex put their own words around it.
  const id = model?.replace(/^.*\banthropic[./]|(-v\d+(:\d+)?)?(\[.*)?$/g, '');
  return (id && knownPrice({ api: list.api, model: id })) || knownPrice({ api: list.api, model: list.family });
}

function configuredPrice(model: string | undefined, config: Config): Price | undefined {
  return Object.values(config.models).find((each) => each.model === model && each.price)?.price;
}
