import { onAbort } from '../contract/abort.js';
import { formatDuration } from '../contract/budget.js';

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
  private timer: NodeJS.Timeout | undefined;
  /** Calls that were let in together are refused together, and count as one round. */
  private round = 0;
  private outage: { since: number; rounds: number } | undefined;
  /** How many successes the next raise takes. */
  private patience = 1;
  private refusedAt = 0;
  private successes = 0;
  private servedInAll = 0;

  constructor(private readonly name: string) {}

  get holdup(): string | undefined {
    if (this.queue.size === 0) return undefined;
    const pause = this.pausedUntil - Date.now();
    const how = pause > 0 ? `paused for ${formatDuration(pause)}` : `${this.limit} at a time`;
    return `Rate limit of ${this.name}: ${how}, ${this.queue.size} waiting`;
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
    return this.inFlight < this.limit && Date.now() >= this.pausedUntil;
  }

  private admit(): void {
    clearTimeout(this.timer);
    for (const next of this.queue) {
      if (!this.isOpen) break;
      next(this.permit());
    }
    if (this.queue.size > 0 && this.inFlight < this.limit) {
      this.timer = setTimeout(() => this.admit(), this.pausedUntil - Date.now());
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

  /** A local server queues what it has no slot for, in silence. A call that was silent all alone was in no queue. */
  private wasSilent(round: number, servedOthers: boolean): boolean {
    if (servedOthers || this.inFlight > 0) this.lower(round, undefined);
    else this.limit = Number.POSITIVE_INFINITY;
    return servedOthers;
  }

  private raise(): void {
    this.servedInAll++;
    this.outage = undefined;
    if (++this.successes < this.patience) return;
    this.successes = 0;
    this.patience = Math.ceil(this.patience / 2);
    this.limit++;
  }

  private lower(round: number, retryAfterMs: number | undefined): boolean {
    const now = Date.now();
    if (now - Math.max(this.refusedAt, this.pausedUntil) > FORGET_MS) this.outage = undefined;
    this.refusedAt = now;
    this.limit = Math.max(1, Math.min(this.limit, this.inFlight));
    if (round === this.round) {
      this.round++;
      this.successes = 0;
      if (this.outage) this.outage.rounds++;
      else this.patience = Math.min(this.patience * 8, this.limit * 32);
    }
    this.outage ??= { since: now, rounds: 0 };
    const until = now + (retryAfterMs || backoff(this.outage.rounds));
    if (until - this.outage.since > GIVE_UP_MS) return false;
    this.pausedUntil = Math.max(this.pausedUntil, until);
    return true;
  }
}

export class RateGates {
  private readonly gates = new Map<string, RateGate>();

  for(backend: string): RateGate {
    const gate = this.gates.get(backend) ?? new RateGate(backend);
    this.gates.set(backend, gate);
    return gate;
  }

  holdups(): string[] {
    return [...this.gates.values()].flatMap((gate) => gate.holdup ?? []);
  }
}
