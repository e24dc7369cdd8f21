import { onAbort } from '../contract/abort.js';
import { formatDuration } from '../contract/budget.js';
import type { Clock } from '../contract/clock.js';
import type { Logger } from '../contract/logger.js';

const FIRST_DELAY_MS = 250;
const MAX_DELAY_MS = 30_000;
/** A backend that serves nobody for this long is out of quota, whatever it says. */
const GIVE_UP_MS = 15 * 60_000;
/** If nobody has asked for this long, the next refusal begins a new outage. */
const FORGET_MS = 60_000;

/** Doubles with each failure, and is jittered so that children who failed together do not return together. */
export function backoff(failures: number): number {
  return Math.min(MAX_DELAY_MS, FIRST_DELAY_MS * 2 ** failures) * (0.5 + Math.random() / 2);
}

export interface Permit {
  served(): void;
  /** Says whether the call is worth trying again. */
  refused(retryAfterMs: number | undefined): boolean;
  /** The backend never began to answer. Says whether it served others meanwhile, so that the call was only queued. */
  unanswered(): boolean;
  /** The call ended in a way that says nothing of the rate limit. */
  dropped(): void;
}

/**
 * One backend's rate limit, shared by all of its callers. A refusal pauses everyone, and lowers the limit to what the
 * backend was still serving. Successes raise it again, more warily each time that raising it was a mistake.
 */
export class RateGate {
  private limit = Number.POSITIVE_INFINITY;
  private inFlight = 0;
  private readonly queue = new Set<(permit: Permit) => void>();
  private pausedUntil = 0;
  private cancelTimer: (() => void) | undefined;
  /** Calls that were let in together are refused together, and count as one round. */
  private round = 0;
  private outage: { since: number; rounds: number; hasGivenUp?: true } | undefined;
  private successesPerRaise = 1;
  private refusedAt = 0;
  private successes = 0;
  private servedInAll = 0;

  constructor(
    private readonly backend: string,
    private readonly clock: Clock,
    private readonly log: Logger,
  ) {}

  get holdup(): string | undefined {
    if (this.queue.size === 0) return undefined;
    const pause = this.pausedUntil - this.clock.now();
    const how = pause > 0 ? `paused for ${formatDuration(pause)}` : `${this.limit} at a time`;
    return `Rate limit of ${this.backend}: ${how}, ${this.queue.size} waiting`;
  }

  tryEnter(): Permit | undefined {
    return this.queue.size === 0 && this.isOpen ? this.permit() : undefined;
  }

  /** Gives nothing if `signal` aborts first. */
  enter(signal: AbortSignal): Promise<Permit | undefined> {
    return new Promise((resolve) => {
      if (signal.aborted) return resolve(undefined);
      const settle = (permit?: Permit): void => {
        forget();
        this.queue.delete(settle);
        resolve(permit);
      };
      const forget = onAbort(signal, () => {
        settle();
        this.admit();
      });
      this.queue.add(settle);
      this.admit();
    });
  }

  private get isOpen(): boolean {
    return this.inFlight < this.limit && this.clock.now() >= this.pausedUntil;
  }

  private admit(): void {
    this.cancelTimer?.();
    for (const next of this.queue) {
      if (!this.isOpen) break;
      next(this.permit());
    }
    if (this.queue.size > 0 && this.inFlight < this.limit) {
      this.cancelTimer = this.clock.after(this.pausedUntil - this.clock.now(), () => this.admit());
    }
  }

  private permit(): Permit {
    const { round, servedInAll } = this;
    this.inFlight++;
    const leave = <T>(learn: () => T): T => {
      this.inFlight--;
      const learnt = learn();
      this.admit();
      return learnt;
    };
    return {
      served: () => leave(() => this.raise()),
      refused: (retryAfterMs) => leave(() => this.lower(round, retryAfterMs)),
      unanswered: () => leave(() => this.wasSilent(round, this.servedInAll > servedInAll)),
      dropped: () => leave(() => {}),
    };
  }

  /** A local server queues the calls that it has no room for, and sends nothing. If there were no others, that was not the cause. */
  private wasSilent(round: number, servedOthers: boolean): boolean {
    if (servedOthers || this.inFlight > 0) this.lower(round, undefined);
    else this.limit = Number.POSITIVE_INFINITY;
    return servedOthers;
  }

  private raise(): void {
    this.servedInAll++;
    if (this.outage) this.log('info', 'A backend serves again', { backend: this.backend });
    this.outage = undefined;
    if (++this.successes < this.successesPerRaise) return;
    this.successes = 0;
    this.successesPerRaise = Math.ceil(this.successesPerRaise / 2);
    this.limit++;
  }

  private lower(round: number, retryAfterMs: number | undefined): boolean {
    const now = this.clock.now();
    if (now - Math.max(this.refusedAt, this.pausedUntil) > FORGET_MS) this.outage = undefined;
    this.refusedAt = now;
    this.limit = Math.max(1, Math.min(this.limit, this.inFlight));
    const isNewRound = round === this.round;
    if (isNewRound) {
      this.round++;
      this.successes = 0;
      if (this.outage) this.outage.rounds++;
      else this.successesPerRaise = Math.min(this.successesPerRaise * 8, this.limit * 32);
    }
    this.outage ??= { since: now, rounds: 0 };
    const until = now + (retryAfterMs || backoff(this.outage.rounds));
    const fields = { backend: this.backend, pauseMs: Math.round(until - now) };
    if (until - this.outage.since > GIVE_UP_MS) {
      if (!this.outage.hasGivenUp) this.log('warn', 'Gave up on a backend whose rate limit does not lift', fields);
      this.outage.hasGivenUp = true;
      return false;
    }
    if (isNewRound) this.log('info', 'A backend is paused', fields);
    this.pausedUntil = Math.max(this.pausedUntil, until);
    return true;
  }
}

export class RateGates {
  private readonly gates = new Map<string, RateGate>();

  constructor(
    private readonly clock: Clock,
    private readonly log: Logger,
  ) {}

  for(backend: string): RateGate {
    const gate = this.gates.get(backend) ?? new RateGate(backend, this.clock, this.log);
    this.gates.set(backend, gate);
    return gate;
  }

  holdups(): string[] {
    return [...this.gates.values()].flatMap((gate) => gate.holdup ?? []);
  }
}
