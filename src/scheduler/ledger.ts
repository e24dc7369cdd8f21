import type { Price } from '../contract/price.js';
import type { StepSize } from '../contract/remote.js';
import { type Amount, tokensOf, type Usage } from '../contract/usage.js';
import { onAbort } from '../util/abort.js';
import { deferred } from '../util/deferred.js';
import { Allowance, type WaitingStep } from './allowance.js';
import type { Forecast, PastSteps, ServedStep } from './past-steps.js';
import { costsIn, outputFrom, type Room, type StepCosts, UNSHARED, worstCase } from './shares.js';

export const NOTHING: Amount = { tokens: 0, cost: 0 };
export const amountOf = (usage: Usage): Amount => ({ tokens: tokensOf(usage), cost: usage.cost });

/** A shorter reply would be of no use to anyone. */
const MIN_OUTPUT_TOKENS = 16;
/** The part of a cap that is left unspent, rather than spent on a reply that will probably be cut. */
export const REMAINDER = 0.05;

export interface Reservation {
  /** The limit to put on the reply. */
  outputTokens: number;
  /** The allowance that lowered that limit, if one did. */
  loweredBy: Allowance | undefined;
  /** It was lowered only to leave room for other children, so a step that needs more can have it. */
  isShare: boolean;
  /** Present if less than the limit is reserved. Reserves up to this much output, and gives how much it has then. */
  grow?(outputTokens: number): number;
  release(served?: ServedStep): void;
}

export interface ReserveOptions {
  past: PastSteps;
  signal: AbortSignal;
  /** Is handed the wait, if the step has to wait. */
  wait?<T>(work: Promise<T>): Promise<T>;
}

/** A step beside one allowance, and how much of that it holds. */
type Fit = Room & StepCosts & { allowance: Allowance; most: number; share: number; held: number };

/** On a cluster worker: the caps that the submitter keeps. A step must fit those too. */
export type RemoteCaps = Pick<Account, 'reserve' | 'reserveForSummary'>;

/** What one child spends from: its own allowances, its ancestors' and the run's, all at once. */
export class Account {
  private forSummary = NOTHING;
  /** What it kept back may be the last of a cap, and is still its to spend. */
  private hasKeptBack = false;
  private timesOpen = 0;
  /** Reserves the step in flight against one more allowance. */
  private coverStep: ((allowance: Allowance) => void) | undefined;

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
    allowance.reservedForSummaries += this.forSummary[allowance.unit];
    allowance.spenders += this.timesOpen;
    this.coverStep?.(allowance);
  }

  remove(allowance: Allowance): void {
    this.allowances = this.allowances.filter((each) => each !== allowance);
  }

  /** Counts the child among those that share each cap, until the returned function is called. */
  open(): () => void {
    for (const allowance of this.allowances) allowance.spenders++;
    this.timesOpen++;
    return () => {
      this.timesOpen--;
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
    this.hasKeptBack ||= amount !== NOTHING;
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
  async reserve(asked: StepSize, options: ReserveOptions): Promise<Reservation | Allowance | undefined> {
    // A lease is not grown, since a reply would outrun the way to the submitter and back.
    const size = this.remote ? { ...asked, showsOutput: false } : asked;
    const own = await this.reserveHere(size, options);
    if (!this.remote || !own || own instanceof Allowance) return own;
    const leased = await this.remote.reserve({ ...size, outputLimit: own.outputTokens }, options);
    if (!leased || leased instanceof Allowance) {
      own.release();
      return leased;
    }
    const release = (served?: ServedStep): void => {
      own.release(served);
      leased.release(served);
    };
    return { ...(leased.loweredBy ? leased : own), release };
  }

  private reserveHere(
    size: StepSize,
    { past, signal, wait = (work) => work }: ReserveOptions,
  ): Promise<Reservation | Allowance | undefined> | Reservation | Allowance | undefined {
    if (signal.aborted) return undefined;
    const queue = this.allowances.find(({ waiting }) => waiting.size > 0);
    const first = queue ? { full: queue } : this.tryToReserve(size, past);
    if (!('full' in first)) return first;

    const settled = deferred<Reservation | Allowance | undefined>();
    const step: WaitingStep = {
      tryAgain: () => {
        const tried = this.tryToReserve(size, past);
        if ('full' in tried) return tried.full;
        forget();
        settled.resolve(tried);
        return undefined;
      },
      why: () => whyItWaits(past.forecast(size)),
    };
    const forget = onAbort(signal, () => {
      settled.resolve(undefined);
      // Others that are being stopped together with it must not take its place.
      for (const allowance of this.allowances)
        if (allowance.waiting.delete(step)) queueMicrotask(() => allowance.admit());
    });
    first.full.waiting.add(step);
    return wait(settled.promise);
  }

  /** As `reserve`, with no wait. It gives `full` if the step would fit once other steps have finished. */
  tryToReserve(size: StepSize, past: PastSteps): Reservation | Allowance | { full: Allowance } {
    const forecast = past.forecast(size);
    const fitTo = (allowance: Allowance): Fit => {
      const left = this.left(allowance);
      const costs = costsIn(allowance.unit, forecast, size.price);
      const room = { left, free: left - allowance.reserved, spenders: allowance.spenders };
      return { allowance, ...room, ...costs, ...outputFrom(room, costs, forecast, size), held: 0 };
    };
    const fits = this.allowances.map(fitTo);
    const short = fits.find(({ allowance, left, most }) => {
      const isRemainder = left <= allowance.limit * REMAINDER && !this.hasKeptBack;
      return most < Math.min(size.outputLimit, Math.max(MIN_OUTPUT_TOKENS, isRemainder ? forecast.meanOutput : 0));
    });
    if (short) return short.allowance;

    let reservedOutput = Math.min(size.outputLimit, ...fits.map(({ share }) => share));
    // A step whose worst case is more than is left takes all of that, and so runs alone.
    for (const fit of fits) fit.held = Math.min(fit.left, fit.worstInput + reservedOutput * fit.perOutput);
    const full = fits.find(({ allowance, left, free, held }) => {
      return allowance.reserved > 0 && free < held + (forecast.mayGrow ? left * UNSHARED : 0) - 1e-12;
    });
    if (full) return { full: full.allowance };
    for (const { allowance, held } of fits) allowance.reserved += held;
    this.coverStep = (allowance) => {
      const fit = fitTo(allowance);
      fit.held = fit.worstInput + reservedOutput * fit.perOutput;
      allowance.reserved += fit.held;
      fits.push(fit);
    };

    const most = Math.min(size.outputLimit, ...fits.map((fit) => fit.most));
    const outputTokens = forecast.mayGrow ? most : reservedOutput;
    const lowest = fits.find((fit) => outputTokens === (forecast.mayGrow ? fit.most : fit.share));
    const grow = (wanted: number): number => {
      const room = fits.map(({ allowance, perOutput }) => (this.left(allowance) - allowance.reserved) / perOutput);
      const more = Math.max(0, Math.floor(Math.min(Math.min(wanted, most) - reservedOutput, ...room))) || 0;
      for (const fit of fits) {
        fit.held += more * fit.perOutput;
        fit.allowance.reserved += more * fit.perOutput;
      }
      reservedOutput += more;
      return reservedOutput;
    };
    return {
      outputTokens,
      loweredBy: outputTokens < size.outputLimit ? lowest?.allowance : undefined,
      isShare: outputTokens < most,
      ...(reservedOutput < outputTokens && { grow }),
      release: (served?: ServedStep) => {
        this.coverStep = undefined;
        if (served) past.learn(size, served);
        for (const { allowance, held } of fits) allowance.release(held);
        for (const { allowance } of fits) allowance.admit();
      },
    };
  }

  private left({ limit, spent, reservedForSummaries, unit }: Allowance): number {
    return limit - spent - (reservedForSummaries - this.forSummary[unit]);
  }
}

function whyItWaits({ longOutput, mayGrow }: Forecast): string {
  if (longOutput === undefined) return 'no reply has shown yet what a step costs';
  return mayGrow
    ? 'steps in flight may need what is left'
    : 'output cannot be seen as it is made, so it is reserved in full';
}
