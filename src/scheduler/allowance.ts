import type { Cap } from '../contract/remote.js';
import type { Amount } from '../contract/usage.js';

/** A step that would fit once other steps have finished. */
export interface WaitingStep {
  /** Reserves the step or refuses it, or else gives the allowance that still has no room. */
  tryAgain(): Allowance | undefined;
  /** Why it needs as much as it does, for people. */
  why(): string;
}

/** One cap, and how much of it is spent and reserved. */
export class Allowance implements Cap {
  /** By steps in flight. */
  reserved = 0;
  /** By parents, for the step in which each will sum up its children's results. */
  reservedForSummaries = 0;
  /** How many children in mid-turn spend from it. */
  spenders = 0;
  /** In order, so that small steps cannot keep out a large one until the money is gone. */
  readonly waiting = new Set<WaitingStep>();

  constructor(
    readonly unit: Cap['unit'],
    public limit: number,
    public spent: number,
    readonly holder: Cap['holder'],
  ) {}

  /** As in "The run's cap of $5". */
  get title(): string {
    const size = this.unit === 'tokens' ? `${this.limit.toLocaleString('en')} tokens` : `$${this.limit}`;
    return this.holder.kind === 'run' ? `The run's cap of ${size}` : `The cap of ${size} on ${this.holder.id}`;
  }

  get holdup(): string | undefined {
    const [first] = this.waiting;
    return first && `${this.title} keeps ${this.waiting.size} waiting: ${first.why()}`;
  }

  setLimit(limit: number): void {
    this.limit = limit;
    this.admit();
  }

  release(amount: number): void {
    // Sums of dollars leave rounding errors, which would keep out a step that needs all that is left.
    this.reserved = this.reserved - amount < 1e-9 ? 0 : this.reserved - amount;
  }

  /** Lets in the waiting steps that now have room. */
  admit(): void {
    for (const step of this.waiting) {
      const full = step.tryAgain();
      if (full === this) return;
      this.waiting.delete(step);
      full?.waiting.add(step);
    }
  }
}

export function allowancesFor(caps: Partial<Amount>, spent: Amount, holder: Cap['holder']): Allowance[] {
  return (['tokens', 'cost'] as const).flatMap((unit) => {
    const limit = caps[unit];
    return limit === undefined ? [] : new Allowance(unit, limit, spent[unit], holder);
  });
}
