import { isRunCap, type SubagentResult } from '../../../contract/result.js';
import { type Amount, addUsage, NO_USAGE, tokensOf, type Usage } from '../../../contract/usage.js';

/** The tasks that are left may be longer than those that were done, and a cap must have room for a step's worst case. */
const MARGIN = 1.2;
const SPARE_TASKS = 2;
/** A reduce reads each answer, and may write and read notes on them. */
const REDUCE_PASSES = 2;

/** Predicts the cap that a run needs, from what its finished tasks used. */
export class NeededCap {
  private finished = { count: 0, usage: NO_USAGE };
  private unfinished = 0;
  private tasks = 0;
  private hasReduce = false;

  get hasSamples(): boolean {
    return this.finished.count > 0;
  }

  add({ stopReason, diagnostic, reused, reduced, treeUsage }: SubagentResult): void {
    if (reduced) {
      this.hasReduce = true;
      return;
    }
    this.tasks++;
    if (stopReason === 'completed' && !reused)
      this.finished = { count: this.finished.count + 1, usage: addUsage(this.finished.usage, treeUsage) };
    else if (isRunCap(diagnostic)) this.unfinished++;
  }

  /** With nothing to go by, it is twice the present one. */
  inPlaceOf(cap: number, unit: keyof Amount, spent: Usage): number {
    const { count, usage } = this.finished;
    if (count === 0) return 2 * cap;
    const amountOf = (each: Usage): number => (unit === 'cost' ? each.cost : tokensOf(each));
    const answerShare = usage.outputTokens / (tokensOf(usage) || 1);
    const left = this.unfinished + SPARE_TASKS + (this.hasReduce ? REDUCE_PASSES * this.tasks * answerShare : 0);
    return roundedUp(Math.max(cap, amountOf(spent)) + (MARGIN * left * amountOf(usage)) / count, unit);
  }
}

/** To two digits. */
function roundedUp(amount: number, unit: keyof Amount): number {
  const step = Math.max(10 ** (Math.floor(Math.log10(amount)) - 1), unit === 'tokens' ? 1 : 1e-6);
  return Number((Math.ceil(amount / step) * step).toPrecision(3));
}
