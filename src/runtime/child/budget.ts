import { GUARDS } from '../../contract/budget.js';
import { charsFor } from '../../contract/estimate.js';
import { type Amount, subtractUsage } from '../../contract/usage.js';
import { STEP_RESULT_CHARS } from '../../delegation/render.js';
import { Account, type Allowance, allowancesFor, amountOf, NOTHING, worstCase } from '../../scheduler/ledger.js';
import type { Child } from './child.js';

/** What a parent needs for the step in which it sums up: its answer, and a line on each child. */
const SUMMARY_TOKENS = 500;
const TOKENS_PER_CHILD = 80;

export function capsAbove({ parent, forkedFrom, run }: Child): Allowance[] {
  if (parent) return parent.account.caps;
  return forkedFrom ? [...new Set([...run.allowances, ...forkedFrom.account.caps])] : run.allowances;
}

/** Open a parent's account before its children's, and only with the whole tree in memory: a cap counts descendants. */
export function accountOf(child: Child, spentByForks: Amount = NOTHING): Account {
  const { descriptor, usageBeforeRetry, totalUsage } = child.status;
  const { id, budget } = descriptor;
  const { tokens, cost } = amountOf(subtractUsage(child.treeUsage, usageBeforeRetry.tree));
  const spent = { tokens: tokens + spentByForks.tokens, cost: cost + spentByForks.cost };
  const guard = budget.tokens === undefined ? { tokens: GUARDS.tokens } : {};
  const allowances = [
    ...capsAbove(child),
    ...allowancesFor(budget, spent, { kind: 'child', id }),
    ...allowancesFor(guard, amountOf(subtractUsage(totalUsage, usageBeforeRetry.own)), { kind: 'guard', id }),
  ];
  return new Account(allowances, child.run.remoteCaps?.(id));
}

/** How much of its children's output a parent can be shown, and still pay for its next step. */
export function resultChars({ account, plan, status }: Child): number {
  const room = account.room(plan.price) - status.contextTokens - SUMMARY_TOKENS;
  return Math.max(0, Math.min(STEP_RESULT_CHARS, charsFor(room)));
}

/** While a parent has running children, this keeps them from spending what its next step will need. */
export function reserveForSummary({ account, status, plan, openBelow, runner }: Child): void {
  const inputTokens = status.contextTokens + TOKENS_PER_CHILD * openBelow;
  account.reserveForSummary(runner && openBelow > 0 ? worstCase(inputTokens, SUMMARY_TOKENS, plan.price) : NOTHING);
}
