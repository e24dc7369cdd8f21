import { GUARDS } from '../../contract/budget.js';
import { type Amount, subtractUsage } from '../../contract/usage.js';
import { charsFor } from '../../models/estimate.js';
import { type Allowance, allowancesFor } from '../../scheduler/allowance.js';
import { Account, amountOf, NOTHING } from '../../scheduler/ledger.js';
import { worstCase } from '../../scheduler/shares.js';
import { STEP_RESULT_CHARS } from '../served-tools/render.js';
import type { Child } from './child.js';
import { providerName } from './status.js';

/** The least that a parent needs for the step in which it sums up: its answer, and a line on each child. */
const SUMMARY_TOKENS = 500;
const TOKENS_PER_CHILD = 180;
/** Ids and markup take about this many times the tokens of prose. */
const RESULT_DENSITY = 2;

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
  return new Account(
    allowances,
    child.run.remoteCaps?.(id, () => modelOf(child)),
  );
}

/** Children with the same one have steps of like size. */
export const modelOf = ({ plan, status }: Child): string => `${providerName(status)} ${plan.model} ${plan.effort}`;

/** A sentence for each cap that keeps any of these children waiting. */
export function capHoldups(children: Child[]): string[] {
  const holders = new Set(children.flatMap(({ run, account }) => [run.begun, ...account.allowances]));
  return [...holders].flatMap(({ holdup }) => holdup ?? []);
}

const summaryTokens = (child: Child): number =>
  Math.max(SUMMARY_TOKENS, child.run.pastSteps(modelOf(child)).meanOutput);

/** How much of its children's output a parent can be shown, and still pay for its next step. */
export function resultChars(child: Child): number {
  const { account, plan, status } = child;
  const room = account.room(plan.price) - status.contextTokens - summaryTokens(child);
  return Math.max(0, Math.min(STEP_RESULT_CHARS, charsFor(room / RESULT_DENSITY)));
}

/** While a parent has running children, this keeps them from spending what its next step will need. */
export function reserveForSummary(child: Child): void {
  const { account, status, plan, kind, openBelow, runner } = child;
  const inputTokens = status.contextTokens + TOKENS_PER_CHILD * openBelow;
  account.reserveForSummary(
    runner && openBelow > 0 && kind.callsModel ? worstCase(inputTokens, summaryTokens(child), plan.price) : NOTHING,
  );
}
