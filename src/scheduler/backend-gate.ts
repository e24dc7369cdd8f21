import type { Backend } from '../contract/backend.js';
import { formatDuration } from '../contract/budget.js';
import type { ProviderPlan } from '../contract/child.js';
import type { SubagentProvider } from '../contract/provider.js';
import type { StopCause } from '../contract/result.js';
import { onAbort } from '../util/abort.js';
import { oneLine, type Redactor } from '../util/text.js';
import { BackendHealth, type FailedCall, type HealthParts } from './backend-health.js';
import { CallLimit } from './call-limit.js';

/** If nobody has asked for this long, what was known of an outage is out of date. */
const FORGET_MS = 60_000;
/** Of this many probes after server errors, every second one is made by a new task. */
const PROBES_WITH_NEW_TASKS = 16;

/** The right to make one call. It ends with one of `served`, `failed`, `unanswered` and `dropped`. */
export interface Permit {
  /** Its holder is ready to call. Says whether it still may: the backend may have been paused meanwhile. */
  confirm(): boolean;
  served(): void;
  /** Says whether the fault is the backend's, so that the child should ask the gate again and count no retry. */
  failed(call: FailedCall): boolean;
  /** As `failed`, for a call that the backend never began to answer. It may only have been queued there. */
  unanswered(call: FailedCall): boolean;
  /** The call was not made, or ended in a way that says nothing of the backend. */
  dropped(): void;
}

type Waiter = (permit?: Permit) => void;

export interface GateParts extends HealthParts {
  redact: Redactor;
}

/** Lets calls through to one backend: as many at once as it takes, and in an outage one at a time, as probes. */
export class BackendGate {
  private readonly health: BackendHealth;
  private readonly limit = new CallLimit();
  private readonly inFlight = new Set<number>();
  /** Work that has begun goes first, so that few tasks are half done at a time. */
  private readonly begun = new Set<Waiter>();
  private readonly newTasks = new Set<Waiter>();
  /** The call of a new task that was let in and has no slot yet. The next waits, or they would use up the limit. */
  private starting: number | undefined;
  private servedInAll = 0;
  private usedAt = 0;
  private cancelTimer: (() => void) | undefined;

  constructor(
    readonly backend: string,
    private readonly parts: GateParts,
  ) {
    this.health = new BackendHealth(backend, parts);
  }

  /** Why nobody is let in and nobody should wait, if that is so. */
  get refusal(): StopCause | undefined {
    return this.health.refusal;
  }

  get waiting(): number {
    return this.begun.size + this.newTasks.size;
  }

  get isPaused(): boolean {
    return this.waiting > 0 && this.health.outage !== undefined;
  }

  /** Tells it that the backend has served before, so that an outage is not taken for a wrong address. */
  assumeReachable(): void {
    this.health.hasServed = true;
  }

  get holdup(): string | undefined {
    const { backend, limit, parts, waiting: count } = this;
    const { outage, pausedUntil } = this.health;
    if (count === 0) return undefined;
    const now = parts.clock.now();
    const pause = pausedUntil > now ? `paused for ${formatDuration(pausedUntil - now)}` : undefined;
    if (outage && outage.kind !== 'limited') {
      const left = formatDuration(Math.max(0, outage.since + parts.maxWait - now));
      const state = `${pause ?? 'trying it'}, ${count} waiting${outage.kind === 'refusing' ? '' : ` for up to ${left}`}`;
      return `Outage of ${backend}: ${state}. ${oneLine(parts.redact(outage.said), 120)}`;
    }
    if (!pause && this.inFlight.size < limit.value) return undefined;
    const until = pausedUntil - now > FORGET_MS ? ` (until ${new Date(pausedUntil).toLocaleString()})` : '';
    return `Rate limit of ${backend}: ${pause ?? `${limit.value} at a time`}${until}, ${count} waiting`;
  }

  tryEnter(): Permit | undefined {
    const now = this.parts.clock.now();
    const isIdle = this.inFlight.size + this.waiting === 0;
    if (isIdle && now - this.usedAt > FORGET_MS) this.health.forget();
    this.usedAt = now;
    return this.begun.size === 0 && this.isOpen ? this.permit() : undefined;
  }

  /** Gives nothing if `signal` aborts first, or the backend is given up on. */
  enter(signal: AbortSignal, isNewTask = false): Promise<Permit | undefined> {
    const line = isNewTask ? this.newTasks : this.begun;
    return new Promise((resolve) => {
      if (signal.aborted) return resolve(undefined);
      const settle: Waiter = (permit) => {
        forget();
        line.delete(settle);
        resolve(permit);
      };
      const forget = onAbort(signal, () => {
        settle();
        this.admit();
      });
      line.add(settle);
      this.admit();
    });
  }

  /** For a call that was made without asking, as an agent's later calls are. */
  permit(): Permit {
    const { health, limit, inFlight, servedInAll } = this;
    const call = health.nextCall();
    inFlight.add(call);
    const then = <T>(learn: () => T): T => {
      if (this.starting === call) this.starting = undefined;
      const learnt = learn();
      this.admit();
      return learnt;
    };
    const leave = <T>(learn: () => T): T => {
      inFlight.delete(call);
      return then(learn);
    };
    return {
      confirm: () => then(() => call > health.lastBeforePause),
      served: () =>
        leave(() => {
          this.servedInAll++;
          health.served(call);
          limit.raise();
        }),
      failed: (failed) =>
        leave(() => {
          if (failed.kind === 'limited') limit.lower(inFlight.size, !health.outage && call > health.lastBeforePause);
          return health.failed(call, failed);
        }),
      // A local server queues the calls that it has no room for. If there were no others, that was not the cause.
      unanswered: (failed) =>
        leave(() => {
          const servedOthers = this.servedInAll > servedInAll;
          if (servedOthers || inFlight.size > 0) limit.lower(inFlight.size, inFlight.size + 1 >= limit.value);
          else limit.lift();
          return servedOthers || health.failed(call, failed);
        }),
      dropped: () => leave(() => {}),
    };
  }

  private get isOpen(): boolean {
    const { outage, pausedUntil, lastBeforePause } = this.health;
    if (this.inFlight.size >= this.limit.value || this.parts.clock.now() < pausedUntil) return false;
    const needsProbe = outage && (outage.kind !== 'limited' || outage.refusal);
    return !needsProbe || ![...this.inFlight].some((call) => call > lastBeforePause);
  }

  private admit(): void {
    const { clock } = this.parts;
    this.cancelTimer?.();
    this.usedAt = clock.now();
    if (this.refusal) for (const waiter of [...this.begun, ...this.newTasks]) waiter();
    while (this.waiting > 0 && this.isOpen) {
      const waiter = this.next();
      if (!waiter) return;
      const permit = this.permit();
      if (this.newTasks.has(waiter)) this.starting = this.health.lastCall;
      waiter(permit);
    }
    const pause = this.health.pausedUntil - this.usedAt;
    if (this.waiting > 0 && pause > 0) this.cancelTimer = clock.after(pause, () => this.admit());
  }

  /** Neighbours in a task file may all draw the same server error, so the task that is farthest from them gets a try. */
  private next(): Waiter | undefined {
    const [begun] = this.begun;
    if (this.starting !== undefined) return begun;
    const { kind, probes = 0 } = this.health.outage ?? {};
    const wantsNewTask = kind === 'failing' && probes % 2 === 1 && probes < PROBES_WITH_NEW_TASKS;
    const [oldest] = this.newTasks;
    return (wantsNewTask ? [...this.newTasks].at(-1) : undefined) ?? begun ?? oldest;
  }
}

export const backendOf = (provider: SubagentProvider, plan: ProviderPlan): Backend =>
  provider.backendOf?.(plan) ?? { id: provider.name, name: provider.name };

export class BackendGates {
  private readonly gates = new Map<string, BackendGate>();

  constructor(private readonly parts: GateParts) {}

  for({ id, name }: Backend): BackendGate {
    const gate = this.gates.get(id) ?? new BackendGate(name, this.parts);
    this.gates.set(id, gate);
    return gate;
  }

  get isAnyPaused(): boolean {
    return [...this.gates.values()].some(({ isPaused }) => isPaused);
  }

  get mostWaiting(): number {
    let most = 0;
    for (const { waiting } of this.gates.values()) most = Math.max(most, waiting);
    return most;
  }

  holdups(): string[] {
    return [...this.gates.values()].flatMap((gate) => gate.holdup ?? []);
  }
}
