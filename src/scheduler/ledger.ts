import { unlessAborted } from '../contract/abort.js';
import { type Deferred, deferred } from '../contract/deferred.js';
import { costOf, type Price, tokensOf, type Usage } from '../contract/usage.js';

export interface Amount {
  tokens: number;
  cost: number;
}

export const NOTHING: Amount = { tokens: 0, cost: 0 };
export const amountOf = (usage: Usage): Amount => ({ tokens: tokensOf(usage), cost: usage.cost });

/** A shorter reply would be of no use to anyone. */
const MIN_OUTPUT_TOKENS = 16;

/** One cap, in one unit. */
export class Allowance {
  /** By steps in flight. */
  reserved = 0;
  /** By parents, for the step in which each will sum up. */
  keptBack = 0;
  /** The children in mid-turn that spend from it. */
  spenders = 0;
  private freed: Deferred<void> | undefined;

  constructor(
    readonly unit: keyof Amount,
    public limit: number,
    public spent: number,
    /** `guard`: nobody set it, and it counts only the child's own tokens. */
    readonly holder: { kind: 'run' | 'child' | 'guard'; id: string },
  ) {}

  released(): Promise<void> {
    this.freed ??= deferred();
    return this.freed.promise;
  }

  release(amount: number): void {
    // Sums of dollars leave dust, which would keep out a step that needs all that is left.
    this.reserved = this.reserved - amount < 1e-9 ? 0 : this.reserved - amount;
    this.freed?.resolve();
    this.freed = undefined;
  }
}

export function allowancesFor(caps: Partial<Amount>, spent: Amount, holder: Allowance['holder']): Allowance[] {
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

/** Caps that another runtime keeps. A step must fit those too. */
export type Lender = Pick<Account, 'reserve' | 'keepBack'>;

/** What one child spends from: its own allowances, its ancestors' and the run's, all at once. */
export class Account {
  private keptBack = NOTHING;

  constructor(
    readonly allowances: readonly Allowance[],
    private readonly lender?: Lender,
  ) {}

  /** The allowances that cover the child's descendants too, which are those that someone set. */
  get caps(): Allowance[] {
    return this.allowances.filter(({ holder }) => holder.kind !== 'guard');
  }

  /** Counts the child among those that share each cap, until the returned function is called. */
  open(): () => void {
    for (const allowance of this.allowances) allowance.spenders++;
    return () => {
      for (const allowance of this.allowances) allowance.spenders--;
    };
  }

  charge(amount: Amount): void {
    for (const allowance of this.allowances) allowance.spent += amount[allowance.unit];
  }

  /** Sets aside an amount that only this child may spend, in place of what it set aside before. */
  keepBack(amount: Amount): void {
    for (const allowance of this.allowances)
      allowance.keptBack += amount[allowance.unit] - this.keptBack[allowance.unit];
    if (amount !== this.keptBack) this.lender?.keepBack(amount);
    this.keptBack = amount;
  }

  /** An allowance that cannot bear `amount`. */
  short(amount: Amount): Allowance | undefined {
    return this.allowances.find((allowance) => this.left(allowance) < amount[allowance.unit] - 1e-12);
  }

  /** An allowance with nothing left. */
  get spentOut(): Allowance | undefined {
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
   * Reserves a step against every allowance, and waits while only other reservations keep it out. Gives the allowance
   * that cannot pay for it instead, or nothing once `signal` aborts.
   */
  async reserve(
    inputTokens: number,
    outputLimit: number,
    price: Price | undefined,
    signal: AbortSignal,
    likelyOutput = outputLimit,
  ): Promise<Reservation | Allowance | undefined> {
    while (!signal.aborted) {
      const fitted = this.fit(inputTokens, outputLimit, likelyOutput, price);
      const { outputTokens, loweredBy } = fitted;
      if (loweredBy && outputTokens < MIN_OUTPUT_TOKENS) return loweredBy;
      const amount = worstCase(inputTokens, outputTokens, price);
      const full = this.allowances.find(
        (each) => each.reserved > 0 && this.left(each) - each.reserved < amount[each.unit],
      );
      if (full) {
        await unlessAborted(full.released(), signal);
        continue;
      }
      for (const allowance of this.allowances) allowance.reserved += amount[allowance.unit];
      const release = (): void => {
        for (const allowance of this.allowances) allowance.release(amount[allowance.unit]);
      };
      if (!this.lender) return { ...fitted, release };
      const leased = await this.lender.reserve(inputTokens, outputTokens, price, signal, likelyOutput);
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

  private fit(
    inputTokens: number,
    outputLimit: number,
    likelyOutput: number,
    price: Price | undefined,
  ): Omit<Reservation, 'release'> {
    const input = worstCase(inputTokens, 0, price);
    const perOutput = worstCase(0, 1, price);
    let fitted: Omit<Reservation, 'release'> = { outputTokens: outputLimit, loweredBy: undefined, isShare: false };
    for (const allowance of this.allowances) {
      const { unit, spenders } = allowance;
      // Free output divides to an infinity of the right sign.
      const outputFor = (amount: number): number => Math.floor((amount - input[unit]) / perOutput[unit]);
      const left = this.left(allowance);
      // Half is left over for the replies that need a second try.
      const share = Math.max(likelyOutput, outputFor(left / 2 / (spenders || 1)));
      // A share that cuts a reply is paid for, so it is given only where a second try could have twice as much.
      const isShare = outputFor(left - input[unit]) >= 3 * share;
      const outputTokens = isShare ? share : outputFor(left);
      if (outputTokens < fitted.outputTokens) fitted = { outputTokens, loweredBy: allowance, isShare };
    }
    return fitted;
  }

  private left({ limit, spent, keptBack, unit }: Allowance): number {
    return limit - spent - (keptBack - this.keptBack[unit]);
  }
}

/** Input may turn out to be written to the vendor's cache, which can cost more than plain input. */
export function worstCase(inputTokens: number, outputTokens: number, price: Price | undefined): Amount {
  const cacheWriteTokens = price && (price.cacheWrite ?? 0) > price.input ? inputTokens : 0;
  return { tokens: inputTokens + outputTokens, cost: costOf({ inputTokens, outputTokens, cacheWriteTokens }, price) };
}
