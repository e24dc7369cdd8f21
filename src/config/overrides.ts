import * as z from 'zod';
import { overlay } from '../contract/budget.js';
import { invalid } from '../contract/errors.js';
import { duration, unknownName } from '../contract/parse.js';
import { budgetSchema, effortSchema, maxDepthSchema, networkSchema, sandboxSchema } from '../contract/request.js';
import { chooseModel, vendorModels } from './model-choice.js';
import { providersOf } from './providers.js';
import { type Config, priceSchema, type Settings } from './schema.js';
import { withFlexTier } from './tier.js';

export const overridesSchema = z
  .object({
    state: z.string(),
    concurrency: z.int().positive(),
    maxWait: duration,
    provider: z.string(),
    model: z.string(),
    reduceModel: z.string(),
    escalate: z.array(z.string()),
    effort: effortSchema,
    baseUrl: z.string(),
    api: z.enum(['openai-chat', 'openai-responses', 'anthropic']),
    apiKeyEnv: z.string(),
    price: priceSchema,
    tier: z.enum(['flex', 'batch']),
    sandbox: sandboxSchema,
    network: networkSchema,
    readable: z.array(z.string()),
    approve: z.array(z.string()),
    ask: z.boolean(),
    instructions: z.boolean(),
    delegate: z.boolean(),
    maxDepth: maxDepthSchema,
    budget: budgetSchema,
  })
  .partial();

export type OverridesInput = z.input<typeof overridesSchema>;
export type Overrides = z.output<typeof overridesSchema>;

export function applyOverrides(
  settings: Settings,
  { tier, escalate = [], reduceModel, ...overrides }: Overrides,
): Settings & Pick<Config, 'effort' | 'tier'> {
  const chosen = withChoices(settings, overrides);
  // An external agent is given a vendor's id as it is.
  const type = providersOf(chosen).get(chosen.defaultProvider)?.type;
  if (type === 'spawn' || type === 'fork') {
    const added = { ...vendorModels(escalate, chosen.models), ...reduceModels(reduceModel, chosen.models, overrides) };
    // A config's only model is the default, and must stay so beside another.
    const [only, another] = Object.values(chosen.models);
    const stays = only && !another && Object.keys(added).length > 0 && { default: only };
    chosen.models = { ...stays, ...chosen.models, ...added };
  }
  if (tier === 'batch') return { ...chosen, tier };
  return tier ? overlay(withFlexTier(chosen), { maxWait: overrides.maxWait }) : chosen;
}

/** Nothing for a name that the config has. Any other is looked for as `--model` would be. */
function reduceModels(model: string | undefined, models: Settings['models'], flags: Overrides): Settings['models'] {
  if (model === undefined || Object.hasOwn(models, model)) return {};
  const { baseUrl, api, apiKeyEnv } = flags;
  const current = models.default ?? Object.values(models)[0];
  return { [model]: chooseModel(models, current, { model, baseUrl, api, apiKeyEnv }) };
}

function withChoices(settings: Settings, overrides: Overrides): Settings & Pick<Config, 'effort'> {
  const { provider, model, baseUrl, api, apiKeyEnv, price, budget, readable = [], approve = [], ...simple } = overrides;
  const known = providersOf(settings);
  if (provider !== undefined && !known.has(provider)) {
    throw invalid(`--provider: ${unknownName('provider', provider, [...known.keys()])}`);
  }
  const defaultProvider = provider ?? settings.defaultProvider;

  const result = {
    ...overlay(settings, simple),
    readable: [...settings.readable, ...readable],
    approve: [...settings.approve, ...approve],
    defaultProvider,
    budget: { ...settings.budget, ...budget },
  };
  const namesEndpoint = (baseUrl ?? api ?? apiKeyEnv) !== undefined;
  const chosen = known.get(defaultProvider);
  if ((model === undefined && !namesEndpoint && !price) || !chosen) return result;

  if (chosen.type === 'spawn' || chosen.type === 'fork') {
    const [only, another] = price && model === undefined ? Object.values(settings.models) : [];
    const current = settings.models[chosen.model ?? 'default'] ?? (another ? undefined : only);
    const picked = { ...chooseModel(settings.models, current, overrides), ...(price && { price }) };
    const models = {
      ...settings.models,
      ...(model && model in settings.models && { [model]: picked }),
      default: picked,
    };
    const providers = chosen.model ? { [defaultProvider]: { ...chosen, model: 'default' } } : {};
    return { ...result, models, providers: { ...settings.providers, ...providers } };
  }
  if (namesEndpoint) {
    throw invalid(
      `"${defaultProvider}" calls its own model, so --base-url, --api and --api-key-env do not apply to it.`,
    );
  }
  if (price && chosen.type === 'cluster') throw invalid('--price: A cluster goes by the prices of its workers.');
  const changed = { ...chosen, model: model ?? chosen.model, ...(price && { price }) };
  return { ...result, providers: { ...settings.providers, [defaultProvider]: changed } };
}
