import { findModel } from '../../config/models.js';
import { knownPrice } from '../../config/prices.js';
import { providersOf } from '../../config/providers.js';
import type { Config, ModelConfig } from '../../config/schema.js';
import { GUARDS, type RunBudget } from '../../contract/budget.js';
import { LOOPBACK } from '../../contract/hosts.js';
import type { Price } from '../../contract/price.js';
import type { TaskPlan } from '../../contract/runtime.js';

/** The most that one provider's run can use. Where nothing bounds it, or no price is known, that is `Infinity`. */
export interface Ceiling {
  /** It calls only a model on this machine that has neither a key nor a price. */
  isFree: boolean;
  tokens: number;
  cost: number;
}

const isLocal = ({ baseUrl, apiKeyEnv, headers, price }: ModelConfig): boolean =>
  baseUrl !== undefined && LOOPBACK.test(new URL(baseUrl).hostname) && !apiKeyEnv && !headers && !price;

const dearest = (price: Price | undefined): number =>
  price
    ? Math.max(
        ...[price, ...(price.longContext ?? [])].flatMap(({ input, output, cacheWrite = 0 }) => [
          input,
          output,
          cacheWrite,
        ]),
      ) / 1e6
    : Infinity;

function taskCeiling(
  { provider, model: asked, policy, budget, bestOf }: TaskPlan,
  config: Config,
): Ceiling & { rate: number } {
  const settings = providersOf(config).get(provider);
  const isOurs = settings?.type === 'spawn' || settings?.type === 'fork';
  const model = isOurs ? findModel(config, asked ?? settings.model ?? 'default') : undefined;
  const price = model ? knownPrice(model) : settings && 'price' in settings ? settings.price : undefined;
  // A child that delegates may pick any backend, and the default limit does not count its descendants.
  const rate = policy.delegate ? Infinity : dearest(price);
  const tokens = budget.tokens ?? (policy.delegate ? Infinity : GUARDS.tokens * (bestOf ? bestOf + 1 : 1));
  const priced = rate === 0 ? 0 : rate * tokens;
  return {
    isFree: !policy.delegate && model !== undefined && isLocal(model),
    tokens,
    cost: Math.min(budget.cost ?? Infinity, priced),
    rate,
  };
}

export function ceilingOf(plans: TaskPlan[], config: Config, runBudget: RunBudget): Ceiling {
  const { tokens: runTokens = Infinity, cost: runCost = Infinity } = { ...config.runBudget, ...runBudget };
  const tasks = plans.map((plan) => taskCeiling(plan, config));
  const total = (field: 'tokens' | 'cost'): number => tasks.reduce((sum, task) => sum + task[field], 0);
  const tokens = Math.min(runTokens, total('tokens'));
  const rate = tasks.reduce((highest, task) => Math.max(highest, task.rate), 0);
  return { isFree: tasks.every(({ isFree }) => isFree), tokens, cost: Math.min(runCost, total('cost'), rate * tokens) };
}
