import type { Delivery } from '../../../contract/script.js';
import type { CallOutcome } from '../../../contract/workflow.js';

/**
 * The outcomes that a script has yet to get. Its prompts may depend on which agent ended first, as when it collects
 * findings in a list, so a replay that changed the order would pay for those prompts again.
 */
export class Outcomes {
  /** Latest first. */
  private readonly sorted: (Delivery & CallOutcome)[] = [];
  private offered: (Delivery & CallOutcome)[] = [];

  get size(): number {
    return this.sorted.length;
  }

  add(call: number, outcome: CallOutcome): void {
    let [low, high] = [0, this.sorted.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((this.sorted[middle] as CallOutcome).at > outcome.at) low = middle + 1;
      else high = middle;
    }
    this.sorted.splice(low, 0, { ...outcome, call });
  }

  /** Earliest first. Of two with the same time, the one that was added first. */
  offer(most: number): Delivery[] {
    this.offered = this.sorted.splice(-most).reverse();
    return this.offered;
  }

  /** The rest of the last offer will be offered again. */
  taken(count: number): void {
    this.sorted.push(...this.offered.splice(0).slice(count).reverse());
  }
}
