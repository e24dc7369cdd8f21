import PQueue from 'p-queue';
import type { SubagentProvider } from '../contract/provider.js';
import { onAbort } from '../util/abort.js';
import { Changes } from '../util/deferred.js';
import { type QueuedRun, WorkQueue } from './work-queue.js';

/** How many children may wait in memory before no more top-level tasks are let in. The rest stay in their source. */
export const MAX_WAITING = 1024;

/** A parent that was woken goes before all new work, or its own queued children would keep it from answering. */
const WOKEN_PRIORITY = 1_000_000;

type Release = () => void;

const NOT_TAKEN: Release = () => {};

/** Limits how many children work at once: overall, and for each provider. Deeper work goes first. */
export class Slots {
  readonly changes = new Changes();
  private readonly overall: WorkQueue;
  private readonly byProvider = new WeakMap<SubagentProvider, Map<string, PQueue>>();
  private waiting = 0;
  private waitingForBackends = 0;

  constructor(readonly concurrency: number) {
    this.overall = new WorkQueue(concurrency);
  }

  get inUse(): number {
    return this.overall.size;
  }

  /** Whether another top-level task would soon get a slot. Tasks that wait for a full provider hold up no others. */
  hasRoom(run: QueuedRun): boolean {
    return this.overall.hasRoom(run) && this.waiting < MAX_WAITING;
  }

  /** For a source that can only be read in order, and so cannot leave a paused backend's tasks for later. */
  hasRoomForAnyBackend(run: QueuedRun): boolean {
    return this.hasRoom(run) && this.waiting + this.waitingForBackends < MAX_WAITING;
  }

  /** The providers whose own limit keeps children waiting, although the overall one would let them work. */
  holdups(providers: SubagentProvider[]): string[] {
    const isFull = (provider: SubagentProvider): boolean =>
      [...(this.byProvider.get(provider)?.values() ?? [])].some(({ size }) => size > 0) && !this.overall.hasWaiting;
    return providers
      .filter(isFull)
      .map(
        ({ name, concurrency }) => `The provider ${name} runs ${concurrency} at a time (providers.${name}.concurrency)`,
      );
  }

  /** Applies a run's new concurrency. */
  update(run: QueuedRun): void {
    this.overall.update(run);
    this.changes.notify();
  }

  async forWork(run: QueuedRun, provider: SubagentProvider, priority: number, signal: AbortSignal): Promise<Release> {
    const own = this.queue(provider, 'work');
    const releaseOwn = own && (await this.take((hold) => own.add(hold, { priority }), signal));
    const releaseOverall = await this.take((hold) => this.overall.add(run, hold, priority), signal);
    return () => {
      releaseOverall();
      releaseOwn?.();
    };
  }

  /**
   * Resolves once the child may start a process, which it keeps while it waits. Each depth has a limit of its own, so
   * that waiting parents can never keep out the children that they wait for.
   */
  async forProcess(provider: SubagentProvider, depth: number, signal: AbortSignal): Promise<Release | undefined> {
    const queue = this.queue(provider, `depth ${depth}`);
    return queue && this.take((hold) => queue.add(hold), signal);
  }

  /** Counts a child that waits for its backend among those that wait in memory. */
  async countAsWaiting<T>(work: Promise<T>): Promise<T> {
    this.waitingForBackends++;
    try {
      return await work;
    } finally {
      this.waitingForBackends--;
      this.changes.notify();
    }
  }

  private queue(provider: SubagentProvider, name: string): PQueue | undefined {
    const { concurrency } = provider;
    if (concurrency === undefined) return undefined;
    const queues = this.byProvider.get(provider) ?? new Map<string, PQueue>();
    this.byProvider.set(provider, queues);
    if (!queues.has(name)) queues.set(name, new PQueue({ concurrency }));
    return queues.get(name);
  }

  private take(enqueue: (hold: () => Promise<void>) => unknown, signal: AbortSignal): Promise<Release> {
    return new Promise((resolve) => {
      if (signal.aborted) return resolve(NOT_TAKEN);
      this.waiting++;
      const forget = onAbort(signal, () => resolve(NOT_TAKEN));
      const hold = (): Promise<void> => {
        forget();
        this.waiting--;
        this.changes.notify();
        return signal.aborted ? Promise.resolve() : new Promise((release) => resolve(release));
      };
      enqueue(hold);
    });
  }
}

/** One child's slot: held while it works, and given up while it waits. */
export class Slot {
  private releaseWork: Release | undefined;
  private releaseProcess: Release | undefined;
  private taking: Promise<void> | undefined;
  private hasWorked = false;
  private isReleased = false;

  constructor(
    private readonly slots: Slots,
    private readonly run: QueuedRun,
    private readonly provider: SubagentProvider,
    private readonly depth: number,
    private readonly signal: AbortSignal,
  ) {}

  take(): Promise<void> {
    this.taking ??= this.acquire();
    return this.taking;
  }

  /** Gives up the slot until the next `take`, but not the right to a process. */
  yield(): void {
    if (!this.releaseWork) return;
    this.releaseWork();
    this.releaseWork = this.taking = undefined;
  }

  /** For a child that cannot begin before `work` is done. It then queues again, as new work. */
  async standAside<T>(work: Promise<T>): Promise<T> {
    this.yield();
    this.hasWorked = false;
    const result = await this.slots.countAsWaiting(work);
    await this.take();
    return result;
  }

  release(): void {
    this.isReleased = true;
    this.yield();
    this.releaseProcess?.();
  }

  private async acquire(): Promise<void> {
    const { slots, provider, depth, signal } = this;
    if (provider.resident) this.releaseProcess ??= await slots.forProcess(provider, depth, signal);
    this.releaseWork = await slots.forWork(this.run, provider, this.hasWorked ? WOKEN_PRIORITY + depth : depth, signal);
    this.hasWorked = true;
    if (this.isReleased) this.release();
  }
}
