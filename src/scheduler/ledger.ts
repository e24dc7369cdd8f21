import { unlessAborted } from '../contract/abort.js';
import { Changes } from '../contract/deferred.js';
import type { Cap, StepSize } from '../contract/remote.js';
import { type Amount, costOf, type Price, tokensOf, type Usage } from '../contract/usage.js';

export const NOTHING: Amount = { tokens: 0, cost: 0 };
export const amountOf = (usage: Usage): Amount => ({ tokens: tokensOf(usage), cost: usage.cost });

/** A shorter reply would be of no use to anyone. */
const MIN_OUTPUT_TOKENS = 16;

/** One cap, and how much of it is spent and reserved. */
export class Allowance implements Cap {
  /** By steps in flight. */
  reserved = 0;
  /** By parents, for the step in which each will sum up its children's results. */
  reservedForSummaries = 0;
  /** How many children in mid-turn spend from it. */
  spenders = 0;
  readonly releases = new Changes();

  constructor(
    readonly unit: Cap['unit'],
    public limit: number,
    public spent: number,
    readonly holder: Cap['holder'],
  ) {}

  setLimit(limit: number): void {
    this.limit = limit;
    this.releases.notify();
  }

  release(amount: number): void {
    // Sums of dollars leave rounding errors, which would keep out a step that needs all that is left.
    this.reserved = this.reserved - amount < 1e-9 ? 0 : this.reserved - amount;
    this.releases.notify();
  }
}

export function allowancesFor(caps: Partial<Amount>, spent: Amount, holder: Cap['holder']): Allowance[] {
  return (['tokens', 'cost'] as const).flatMap((unit) => {
    const limit = caps[unit];
    return limit === undefined ? [] : new Allowance(unit, limit, spent[unit], holder);
  });
}

export interface Reservation {
  outputTokens: number;
  /** The allowance that lowered the output limit, if one did. */
  loweredBy: Allowance | undefined;
  /** It was lowered only to leave room for other children, so a step that needs more can have it. */
  isShare: boolean;
  release(): void;
}

/** On a cluster worker: the caps that the submitter keeps. A step must fit those too. */
export type RemoteCaps = Pick<Account, 'reserve' | 'reserveForSummary'>;

/** What one child spends from: its own allowances, its ancestors' and the run's, all at once. */
export class Account {
  private forSummary = NOTHING;
  /** What it has counted into each of its allowances, and will take out again. */
  private readonly held = { tokens: 0, cost: 0, spenders: 0 };

  constructor(
    public allowances: readonly Allowance[],
    private readonly remote?: RemoteCaps,
  ) {}

  /** The allowances that cover the child's descendants too, which are those that someone set. */
  get caps(): Allowance[] {
    return this.allowances.filter(({ holder }) => holder.kind !== 'guard');
  }

  /** Puts the child under one more cap, with what it has reserved so far. */
  add(allowance: Allowance): void {
    this.allowances = [...this.allowances, allowance];
    allowance.reserved += this.held[allowance.unit];
    allowance.reservedForSummaries += this.forSummary[allowance.unit];
    allowance.spenders += this.held.spenders;
  }

  /** Counts the child among those that share each cap, until the returned function is called. */
  open(): () => void {
    for (const allowance of this.allowances) allowance.spenders++;
    this.held.spenders++;
    return () => {
      this.held.spenders--;
      for (const allowance of this.allowances) allowance.spenders--;
    };
  }

  charge(amount: Amount): void {
    for (const allowance of this.allowances) allowance.spent += amount[allowance.unit];
  }

  /** Reserves an amount that only this child may spend, in place of the amount before. */
  reserveForSummary(amount: Amount): void {
    for (const allowance of this.allowances)
      allowance.reservedForSummaries += amount[allowance.unit] - this.forSummary[allowance.unit];
    if (amount !== this.forSummary) this.remote?.reserveForSummary(amount);
    this.forSummary = amount;
  }

  /** An allowance that cannot pay `amount`. */
  short(amount: Amount): Allowance | undefined {
    return this.allowances.find((allowance) => this.left(allowance) < amount[allowance.unit] - 1e-12);
  }

  /** An allowance with nothing left. */
  get exhausted(): Allowance | undefined {
    return this.allowances.find((allowance) => this.left(allowance) <= 0);
  }

  /** How many more input tokens the child could pay for. */
  room(price: Price | undefined): number {
    const perToken = worstCase(1, 0, price);
    return Math.min(
      ...this.allowances.map((allowance) => this.left(allowance) / (perToken[allowance.unit] || Number.MIN_VALUE)),
    );
  }

  /**
   * Reserves a step against every allowance. If the step would fit once other steps have finished, it waits for them.
   * If it would not, it gives the allowance that cannot pay. It gives nothing once `signal` aborts.
   */
  async reserve(size: StepSize, signal: AbortSignal): Promise<Reservation | Allowance | undefined> {
    while (!signal.aborted) {
      const fitted = this.fit(size);
      const { outputTokens, loweredBy } = fitted;
      if (loweredBy && outputTokens < MIN_OUTPUT_TOKENS) return loweredBy;
      const amount = worstCase(size.inputTokens, outputTokens, size.price);
      const full = this.allowances.find(
        (each) => each.reserved > 0 && this.left(each) - each.reserved < amount[each.unit],
      );
      if (full) {
        await unlessAborted(full.releases.next(), signal);
        continue;
      }
      for (const allowance of this.allowances) allowance.reserved += amount[allowance.unit];
      for (const unit of ['tokens', 'cost'] as const) this.held[unit] += amount[unit];
      const release = (): void => {
        for (const unit of ['tokens', 'cost'] as const) this.held[unit] -= amount[unit];
        for (const allowance of this.allowances) allowance.release(amount[allowance.unit]);
      };
      if (!this.remote) return { ...fitted, release };
      const leased = await this.remote.reserve({ ...size, outputLimit: outputTokens }, signal);
      if (leased && !(leased instanceof Allowance)) {
        const both = (): void => {
          release();
          leased.release();
        };
        return { ...(leased.loweredBy ? leased : fitted), release: both };
      }
      release();
      return leased;
    }
    return undefined;
  }

  private fit({ inputTokens, outputLimit, likelyOutput, price }: StepSize): Omit<Reservation, 'release'> {
    const input = worstCase(inputTokens, 0, price);
    const perOutput = worstCase(0, 1, price);
    let fitted: Omit<Reservation, 'release'> = { outputTokens: outputLimit, loweredBy: undefined, isShare: false };
    for (const allowance of this.allowances) {
      const { unit, spenders } = allowance;
      // If output is free, this divides by zero: Infinity if the input can be paid for, and -Infinity if not.
      const outputFor = (amount: number): number => Math.floor((amount - input[unit]) / perOutput[unit]);
      const left = this.left(allowance);
      // Only half is shared out. The rest is for the replies that need a second try.
      const share = Math.max(likelyOutput, outputFor(left / 2 / (spenders || 1)));
      // A reply that its share cuts is still paid for, so a share is used only if a second try could be twice as long.
      const isShare = outputFor(left - input[unit]) >= 3 * share;
      const outputTokens = isShare ? share : outputFor(left);
      if (outputTokens < fitted.outputTokens) fitted = { outputTokens, loweredBy: allowance, isShare };
    }
    return fitted;
  }

  private left({ limit, spent, reservedForSummaries, unit }: Allowance): number {
    return limit - spent - (reservedForSummaries - this.forSummary[unit]);
  }
}

/** Input may turn out to be written to the vendor's cache, which can cost more than plain input. */
export function worstCase(inputTokens: number, outputTokens: number, price: Price | undefined): Amount {
  const cacheWriteTokens = price && (price.cacheWrite ?? 0) > price.input ? inputTokens : 0;
  return { tokens: inputTokens + outputTokens, cost: costOf({ inputTokens, outputTokens, cacheWriteTokens }, price) };
}
