import PQueue from 'p-queue';

/** A run, as far as the queue is concerned. */
export interface QueuedRun {
  /** Its own limit, in place of the runtime's. */
  readonly concurrency: number | undefined;
}

/** A child that waits for a slot, or holds one. */
interface Entry {
  run: QueuedRun;
  priority: number;
  hold(): Promise<void>;
  /** Once it has a slot: resolves when it gives that up. */
  held?: Promise<unknown>;
  /** Frees its place in the queue that it is in, although it works on. */
  leave?(): void;
}

/** Runs share the runtime's queue, except that a run with a concurrency of its own has a queue of its own. */
export class WorkQueue {
  private readonly shared: PQueue;
  private readonly own = new WeakMap<QueuedRun, PQueue>();
  private readonly entries = new Set<Entry>();

  constructor(concurrency: number) {
    this.shared = new PQueue({ concurrency });
  }

  /** Whether few enough of the run's children wait that one more would soon get a slot. */
  hasRoom(run: QueuedRun): boolean {
    const { size, concurrency } = this.queueOf(run);
    return size <= concurrency / 4;
  }

  /** How many children hold a slot, or soon will. */
  get size(): number {
    return this.entries.size;
  }

  get hasWaiting(): boolean {
    return [...this.entries].some(({ held }) => !held);
  }

  /** Calls `hold` once there is a slot, which is taken until that resolves. */
  add(run: QueuedRun, hold: () => Promise<void>, priority: number): void {
    const entry = { run, hold, priority };
    this.entries.add(entry);
    this.enqueue(entry);
  }

  /** Applies a run's new concurrency. Its children that are at work go on, and count against it. */
  update(run: QueuedRun): void {
    if (run.concurrency === undefined) return;
    const own = this.own.get(run);
    if (own) {
      own.concurrency = run.concurrency;
      return;
    }
    const queue = this.queueOf(run);
    // Or a child that waits would start before all those at work are counted.
    queue.pause();
    for (const entry of this.entries) {
      if (entry.run !== run) continue;
      entry.leave?.();
      this.enqueue(entry);
    }
    queue.start();
  }

  private enqueue(entry: Entry): void {
    const queue = this.queueOf(entry.run);
    const occupy = (leave: () => void): void => {
      if (queue !== this.queueOf(entry.run)) leave();
      else {
        entry.leave = leave;
        entry.held ??= entry.hold().then(() => this.entries.delete(entry));
        void entry.held.then(leave);
      }
    };
    void queue.add(() => new Promise<void>(occupy), {
      priority: entry.held ? Number.MAX_SAFE_INTEGER : entry.priority,
    });
  }

  private queueOf(run: QueuedRun): PQueue {
    const { concurrency } = run;
    if (concurrency === undefined) return this.shared;
    const queue = this.own.get(run) ?? new PQueue({ concurrency });
    this.own.set(run, queue);
    return queue;
  }
}
