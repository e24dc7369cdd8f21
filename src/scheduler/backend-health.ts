import type { BackendTrouble } from '../contract/backend.js';
import type { StopCause } from '../contract/result.js';
import type { Clock } from '../util/clock.js';
import type { Logger } from '../util/logger.js';
import { backoff } from './backoff.js';
import { outageOutlasted } from './causes.js';

/** A failure that one request can cause is taken for the backend's once this many children have had it in a row. */
const CHILDREN_IN_A_ROW = 3;
/** How long a backend that was given up on is not asked. It doubles each time that the backend refuses again. */
const FIRST_REFUSAL_MS = 1000;
const MAX_REFUSAL_MS = 60_000;

export interface FailedCall extends BackendTrouble {
  /** How its child would end if it gave up now. */
  cause: StopCause;
  /** What went wrong, without advice. */
  said: string;
  /** The child has failed at this step before, while the backend seemed well. */
  isRetry: boolean;
  isLastTry: boolean;
}

export interface HealthParts {
  clock: Clock;
  log: Logger;
  maxWait: number;
}

interface OpenOutage {
  kind: BackendTrouble['kind'];
  said: string;
  since: number;
  firstCall: number;
  /** How many probes have failed. */
  probes: number;
  /** Set once it is given up on: what children are told in place of waiting. */
  refusal?: StopCause;
}

/**
 * Tells from the ends of a backend's calls whether it fails for everyone, and how long to leave it alone. Calls are
 * numbered in the order in which they were let in, because one that began before the trouble says nothing about it.
 */
export class BackendHealth {
  outage: OpenOutage | undefined;
  pausedUntil = 0;
  /** The last call that was let in before the latest pause. Calls up to it fail together, and count as one. */
  lastBeforePause = 0;
  lastCall = 0;
  /** In this process, or in an earlier one that had the same run. */
  hasServed = false;
  private lastServed = 0;
  /** The failures that no later call's success has followed. */
  private streak: { firstCall: number; calls: number; children: number } | undefined;

  constructor(
    private readonly backend: string,
    private readonly parts: HealthParts,
  ) {}

  get refusal(): StopCause | undefined {
    return this.parts.clock.now() < this.pausedUntil ? this.outage?.refusal : undefined;
  }

  nextCall(): number {
    return ++this.lastCall;
  }

  served(call: number): void {
    const { outage, streak } = this;
    this.hasServed = true;
    this.lastServed = Math.max(this.lastServed, call);
    if (streak && call > streak.firstCall) this.streak = undefined;
    // A backend that limits how many calls run at once is well for as long as it finishes some.
    const isRateLimit = outage?.kind === 'limited' && !outage.refusal;
    if (!outage || (call < outage.firstCall && !isRateLimit)) return;
    this.outage = undefined;
    if (!isRateLimit) this.pausedUntil = 0;
    this.parts.log('info', 'A backend serves again', { backend: this.backend });
  }

  /** Says whether the child should wait for the backend. If not, the failure is the child's own to deal with. */
  failed(call: number, failed: FailedCall): boolean {
    const kind = this.kindOf(failed);
    // A key that was refused and is now only rate limited has been put right.
    if (this.outage?.kind === 'refusing' && kind !== 'refusing' && call > this.lastBeforePause) this.outage = undefined;
    if (!this.outage && !this.failsForEveryone(call, kind, failed.isRetry)) return false;
    if (this.outage?.kind === 'refusing' && kind !== 'refusing') return true;
    this.pause(call, { ...failed, kind });
    return kind !== 'refusing';
  }

  forget(): void {
    this.outage = this.streak = undefined;
    this.pausedUntil = 0;
  }

  /** A backend that was never reached most likely has a wrong address, which is not worth waiting for. */
  private kindOf({ kind, isLastTry }: FailedCall): BackendTrouble['kind'] {
    if (kind !== 'down' || this.hasServed) return kind;
    return isLastTry || this.outage?.kind === 'refusing' ? 'refusing' : 'failing';
  }

  private failsForEveryone(call: number, kind: BackendTrouble['kind'], isRetry: boolean): boolean {
    if (kind === 'limited') return true;
    if (call < this.lastServed) return false;
    if (kind === 'down') return true;
    this.streak ??= { firstCall: call, calls: 0, children: 0 };
    const { streak } = this;
    streak.firstCall = Math.min(streak.firstCall, call);
    streak.calls++;
    if (kind === 'refusing' || (this.hasServed && !isRetry)) streak.children++;
    // Failures come back sooner than answers, so a few among many calls in flight also look like a row.
    return streak.children >= CHILDREN_IN_A_ROW && streak.calls * 2 > call - streak.firstCall + 1;
  }

  private pause(call: number, { kind, cause, said, retryAfterMs }: FailedCall): void {
    const { clock, log, maxWait } = this.parts;
    const now = clock.now();
    const isNews = !this.outage || call > this.lastBeforePause;
    if (this.outage && isNews) this.outage.probes++;
    if (isNews) this.lastBeforePause = this.lastCall;
    this.outage ??= { kind, said, since: now, firstCall: this.streak?.firstCall ?? call, probes: 0 };
    const outage = Object.assign(this.outage, { kind, said });
    const fields = { backend: this.backend, cause: said };
    const named = retryAfterMs ? now + retryAfterMs : undefined;
    const deadline = outage.since + maxWait;

    if (kind === 'refusing' ? outage.probes > 0 : (named ?? now) >= deadline) {
      if (!outage.refusal) log('warn', 'Gave up on a backend', fields);
      const until = named === undefined ? undefined : new Date(named).toISOString();
      const refusal = kind === 'refusing' ? cause : outageOutlasted(said, maxWait, until);
      outage.refusal = { ...refusal, outage: { backend: this.backend, ...(until && { until }) } };
      const refusalMs = Math.min(MAX_REFUSAL_MS, FIRST_REFUSAL_MS * 2 ** outage.probes);
      this.pausedUntil = Math.max(this.pausedUntil, named ?? now + refusalMs);
    } else if (kind !== 'refusing' && (isNews || named)) {
      this.pausedUntil = Math.max(this.pausedUntil, named ?? Math.min(deadline, now + backoff(outage.probes)));
      if (isNews) log('info', 'A backend is paused', { ...fields, pauseMs: Math.round(this.pausedUntil - now) });
    }
  }
}
