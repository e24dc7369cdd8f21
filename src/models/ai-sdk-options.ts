import type { ModelConfig } from '../config/schema.js';
import type { Effort } from '../contract/model.js';
import type { SdkModel } from './ai-sdk-package.js';
import { THINKING_BUDGETS, thinkingFor } from './anthropic-thinking.js';
import { traitsOf } from './claude.js';
import { configuredHeaders } from './headers.js';
import { fieldsOf, isObject, type JsonObject } from './history.js';
import { plainOptions } from './output-limit.js';

export function callOptions(config: ModelConfig, model: SdkModel, limit: number | undefined): object {
  const { effort } = config;
  const own = plainOptions(config);
  const options = {
    ...own,
    headers: { ...fieldsOf(own.headers), ...configuredHeaders(config) },
    maxOutputTokens: limit,
  };
  const vendors = fieldsOf(own.providerOptions);
  if (/(^|\.)anthropic\b/.test(model.provider)) {
    const { anthropic, maxOutputTokens } = forAnthropic(config, fieldsOf(vendors.anthropic), limit);
    return { ...options, maxOutputTokens, providerOptions: { ...vendors, anthropic } };
  }
  if (!effort) return options;
  if (model.specificationVersion === 'v4') {
    // A package lets its own options overrule `reasoning`.
    const cleared = Object.entries(vendors).map(([name, settings]) => [name, withoutEffort(fieldsOf(settings))]);
    return { ...options, reasoning: effort, providerOptions: Object.fromEntries(cleared) };
  }
  const name = model.provider.split('.')[0] as string;
  const settings = withEffort(name, config.model, withoutEffort(fieldsOf(vendors[name])), effort);
  return { ...options, providerOptions: { ...vendors, [name]: settings } };
}

/** The package adds a thinking budget on top of the limit that it is given, so it is given that much less. */
function forAnthropic(
  { model, effort }: ModelConfig,
  own: JsonObject,
  limit: number | undefined,
): { anthropic: object; maxOutputTokens: number | undefined } {
  const { budgetTokens, ...rest } = fieldsOf(own.thinking);
  const thinking = isObject(own.thinking) ? { ...rest, budget_tokens: budgetTokens ?? 0 } : undefined;
  const chosen = thinkingFor(model, effort, limit ?? traitsOf(model).outputLimit, { thinking, effort: own.effort });
  const { budget_tokens, ...kept } = chosen.thinking ?? {};
  const budget = Number(budget_tokens) || undefined;
  return {
    anthropic: { ...own, thinking: chosen.thinking && { ...kept, budgetTokens: budget }, effort: chosen.effort },
    maxOutputTokens: limit && limit - (budget ?? 0),
  };
}

function withoutEffort({ reasoningEffort, thinkingConfig, ...settings }: JsonObject): JsonObject {
  const { thinkingLevel, thinkingBudget, ...kept } = fieldsOf(thinkingConfig);
  return thinkingConfig ? { ...settings, thinkingConfig: kept } : settings;
}

/** Specification v3 leaves effort to each package. Most call it what OpenAI's does. */
function withEffort(vendor: string, model: string, settings: JsonObject, effort: Effort): JsonObject {
  if (vendor === 'openrouter') return { ...settings, reasoning: { ...fieldsOf(settings.reasoning), effort } };
  if (vendor !== 'google') return { ...settings, reasoningEffort: effort };
  // Gemini 2.5 Flash takes no larger budget.
  const level: JsonObject = model.includes('gemini-2')
    ? { thinkingBudget: Math.min(THINKING_BUDGETS[effort], 24_576) }
    : { thinkingLevel: effort };
  return { ...settings, thinkingConfig: { ...fieldsOf(settings.thinkingConfig), ...level } };
}
