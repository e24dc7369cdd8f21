import type { Effort } from '../contract/model.js';
import { traitsOf } from './claude.js';
import { fieldsOf, type JsonObject } from './history.js';

const MIN_BUDGET = 1024;

export const THINKING_BUDGETS: Record<Effort, number> = {
  none: 0,
  low: 2048,
  medium: 8192,
  high: 16_384,
  xhigh: 24_576,
  max: 32_000,
};

interface Thinking {
  thinking?: JsonObject;
  effort?: unknown;
}

/** What the user's options say of thinking, overruled by an effort, with any budget below the output limit. */
export function thinkingFor(model: string, effort: Effort | undefined, limit: number, own: Thinking): Thinking {
  const chosen = effort ? byEffort(model, effort, limit, own) : own;
  const budget = Number(chosen.thinking?.budget_tokens ?? 0);
  if (budget < limit) return chosen;
  const budget_tokens = Math.max(MIN_BUDGET, limit >> 1);
  return { ...chosen, thinking: budget_tokens < limit ? { ...chosen.thinking, budget_tokens } : undefined };
}

function byEffort(model: string, effort: Effort, limit: number, own: Thinking): Thinking {
  const { thinking } = traitsOf(model);
  const { budget_tokens: _, ...kept } = fieldsOf(own.thinking);
  if (thinking === 'never') return {};
  if (effort === 'none' && thinking !== 'always') return { thinking: { type: 'disabled' } };
  if (thinking !== 'budget')
    return { thinking: { ...kept, type: 'adaptive' }, effort: effort === 'none' ? 'low' : effort };
  // At least half of the limit is left for the answer.
  const budget_tokens = Math.max(MIN_BUDGET, Math.min(THINKING_BUDGETS[effort], limit >> 1));
  return { thinking: { ...kept, type: 'enabled', budget_tokens } };
}
