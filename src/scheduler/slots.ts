import PQueue from 'p-queue';
import { onAbort } from '../contract/abort.js';
import type { SubagentProvider } from '../contract/provider.js';

/** How many children may wait in memory before no more top-level tasks are let in. The rest stay in their source. */
const WINDOW = 1024;

/** A parent that was woken goes before all new work, or its own backlog would keep it from answering. */
const RETURNING = 1_000_000;

type Release = () => void;

/** Who may work now: a limit overall, and one for each provider. Deeper work goes first. */
export class Slots {
  private readonly overall: PQueue;
  private readonly byProvider = new WeakMap<SubagentProvider, Map<string, PQueue>>();
  private readonly feeders: Release[] = [];
  private waiting = 0;

  constructor(private readonly concurrency: number) {
    this.overall = new PQueue({ concurrency });
  }

  /** Whether another top-level task would soon get a slot. Tasks that wait for a full provider hold up no others. */
  get hasRoom(): boolean {
    return this.overall.size <= this.concurrency / 4 && this.waiting < WINDOW;
  }

  /** Resolves when `hasRoom` may have changed. */
  moved(): Promise<void> {
    return new Promise((resolve) => this.feeders.push(resolve));
  }

  /** Gives nothing if `signal` aborts first.  */
  async work(
    provider: SubagentProvider,
    depth: number,
    returning: boolean,
    signal: AbortSignal,
  ): Promise<Release | undefined> {
    const priority = returning ? RETURNING + depth : depth;
    const own = this.queue(provider, 'work');
    const releaseOwn = own && (await this.take(own, priority, signal));
    const releaseOverall = await this.take(this.overall, priority, signal);
    const release = (): void => {
      releaseOverall?.();
      releaseOwn?.();
    };
    if (releaseOverall) return release;
    release();
    return undefined;
  }

  /**
   * The right to keep a process, which a waiting parent does not give up. Each depth has a limit of its own, so that
   * waiting parents can never keep out the children that they wait for.
   */
  async reside(provider: SubagentProvider, depth: number, signal: AbortSignal): Promise<Release | undefined> {
    const queue = this.queue(provider, `depth ${depth}`);
    return queue && this.take(queue, 0, signal);
  }

  private queue(provider: SubagentProvider, name: string): PQueue | undefined {
    const { concurrency } = provider;
    if (concurrency === undefined) return undefined;
    const queues = this.byProvider.get(provider) ?? new Map<string, PQueue>();
    this.byProvider.set(provider, queues);
    if (!queues.has(name)) queues.set(name, new PQueue({ concurrency }));
    return queues.get(name);
  }

  private take(queue: PQueue, priority: number, signal: AbortSignal): Promise<Release | undefined> {
    return new Promise((resolve) => {
      if (signal.aborted) return resolve(undefined);
      this.waiting++;
      const forget = onAbort(signal, () => resolve(undefined));
      const hold = (): Promise<void> => {
        forget();
        this.waiting--;
        for (const feeder of this.feeders.splice(0)) feeder();
        return signal.aborted ? Promise.resolve() : new Promise((release) => resolve(release));
      };
      void queue.add(hold, { priority });
    });
  }
}

/** One child's place: held while it works, and given up while it waits. */
export class Seat {
  private slot: Release | undefined;
  private residence: Release | undefined;
  private taking: Promise<void> | undefined;
  private returning = false;
  private left = false;

  constructor(
    private readonly slots: Slots,
    private readonly provider: SubagentProvider,
    private readonly depth: number,
    private readonly signal: AbortSignal,
  ) {}

  /** Resolves once the child may work, or its signal has aborted. */
  take(): Promise<void> {
    this.taking ??= this.acquire();
    return this.taking;
  }

  /** Gives up the slot, but not the right to a process. */
  yield(): void {
    if (!this.slot) return;
    this.slot();
    this.slot = this.taking = undefined;
  }

  leave(): void {
    this.left = true;
    this.yield();
    this.residence?.();
  }

  private async acquire(): Promise<void> {
    const { slots, provider, depth, signal } = this;
    if (provider.resident) this.residence ??= await slots.reside(provider, depth, signal);
    this.slot = await slots.work(provider, depth, this.returning, signal);
    this.returning = true;
    if (this.left) this.leave();
  }
}
