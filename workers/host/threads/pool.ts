import { EventEmitter } from 'node:events';
import { createRequire } from 'node:module';
import { availableParallelism } from 'node:os';
import PQueue from 'p-queue';
import { Piscina } from 'piscina';
import type { FromHost, HostSetup } from '../../../src/pool/protocol.js';
import { linger } from '../../../src/util/linger.js';
import type { FromThread, PoolTask, ThreadSetup } from '../../thread/protocol.js';
import { Growth, PATIENCE_MS, shortage } from './growth.js';
import { alone, type RunningTask, type Send, SharedTrips } from './shared-trips.js';

const IDLE_MS = 10_000;
const STALLED_MS = 10_000;
/** A thread that takes longer than this to end is blocked in a system call, and only the host's death will free it. */
const STUCK_MS = 2000;
/** V8 would let it grow to 48 MB in each thread of a long run. Any smaller, and tools that allocate much slow down. */
const YOUNG_GENERATION_MB = 6;

/**
 * The threads with one memory limit, which is fixed when a thread starts. Piscina starts a thread for every task that
 * finds none idle. So tasks queue in front of it, and the pool grows by letting through some that have waited too long.
 */
export class ThreadPool {
  readonly reusesThreads: boolean;
  private readonly piscina: Piscina;
  private readonly queue = new PQueue({ concurrency: 1 });
  /** The tasks in that queue, oldest first. */
  private readonly waiting = new Set<{ since: number }>();
  private readonly running = new Set<{ since: number }>();
  private readonly trips: SharedTrips;
  private readonly growth = new Growth();
  private readonly readyThreads = new Set<number>();
  private shortOf: ReturnType<typeof shortage>;
  /** When a task last left the queue. */
  private movedAt = 0;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    { env, rules, reuseThreads }: HostSetup,
    readonly memoryMb: number,
    private readonly tell: (message: FromHost) => void,
    inFlight: () => number,
  ) {
    this.trips = new SharedTrips(this.send, (depart) => linger(inFlight(), depart));
    this.reusesThreads = reuseThreads;
    this.piscina = new Piscina({
      filename: createRequire(import.meta.url).resolve('#built/workers/thread/main'),
      minThreads: 0,
      maxThreads: Number.POSITIVE_INFINITY,
      idleTimeout: IDLE_MS,
      // What a tools module keeps running, such as a database pool, needs the thread's event loop to turn.
      atomics: 'disabled',
      recordTiming: false,
      resourceLimits: { maxOldGenerationSizeMb: memoryMb, maxYoungGenerationSizeMb: YOUNG_GENERATION_MB },
      env,
      execArgv: [],
      workerData: { rules, memoryMb, isReused: reuseThreads } satisfies ThreadSetup,
    });
    this.piscina.on('workerCreate', ({ id }) => this.readyThreads.add(id));
    // Piscina tells of a change before it has updated its own list of threads.
    for (const change of ['workerCreate', 'workerDestroy'])
      this.piscina.on(change, () => queueMicrotask(() => this.resize()));
    // A thread that dies with no task is simply gone. But if it was still starting, piscina keeps a task waiting for it.
    this.piscina.on('error', (error) => {
      if (this.piscina.queueSize > 0) throw error;
    });
  }

  get threadCount(): number {
    return this.piscina.threads.length;
  }

  run(task: PoolTask): RunningTask {
    return task.port ? alone(this.send, task) : this.trips.join(task);
  }

  private readonly send: Send = (tasks) => {
    const ports = tasks.flatMap(({ port }) => port ?? []);
    const signal = new EventEmitter();
    const waiter = { since: performance.now() };
    let isCancelled = false;
    const result = new Promise<FromThread[][]>((resolve, reject) => {
      this.waiting.add(waiter);
      void this.queue.add(async () => {
        this.waiting.delete(waiter);
        if (isCancelled) return;
        waiter.since = this.movedAt = performance.now();
        this.running.add(waiter);
        await this.piscina.run(tasks, { signal, transferList: ports }).then(resolve, reject);
        this.running.delete(waiter);
        if (ports.length > 0 && !isCancelled) this.growth.taskTook(performance.now() - waiter.since);
      });
    });
    if (this.waiting.size > 0) this.timer ??= setTimeout(() => this.resize(), this.reusesThreads ? PATIENCE_MS : 0);
    const cancel = (): void => {
      isCancelled = true;
      this.watchEnding(() => signal.emit('abort'));
    };
    return { result, cancel, isQueued: () => this.waiting.has(waiter) };
  };

  private resize(): void {
    const ready = this.piscina.threads.filter(({ threadId }) => this.readyThreads.has(threadId));
    this.readyThreads.clear();
    for (const { threadId } of ready) this.readyThreads.add(threadId);
    this.queue.concurrency = Math.max(1, ready.length);

    const { threads } = this.piscina;
    const [oldest] = this.waiting;
    const now = performance.now();
    const shortOf = oldest && ready.length > 0 ? shortage(threads.length) : undefined;
    if (shortOf !== this.shortOf) this.tell({ type: 'threads-limited', by: shortOf });
    this.shortOf = shortOf;
    // The threads may all be kept by children that wait for the very ones in the queue.
    const mayGrow = !shortOf || now - this.movedAt > STALLED_MS;
    if (oldest && mayGrow) {
      const runningMs = [...this.running].map(({ since }) => now - since);
      const busyShare = ready[0]?.performance.eventLoopUtilization().utilization ?? 1;
      const load = { waitedMs: now - oldest.since, runningMs, readyThreads: ready.length, busyShare };
      const limit = this.reusesThreads ? this.growth.limit(load) : ready.length + availableParallelism();
      if (limit > threads.length) this.startThreads(shortOf ? 1 : limit - threads.length);
    }
    clearTimeout(this.timer);
    this.timer = this.waiting.size > 0 ? setTimeout(() => this.resize(), PATIENCE_MS / 2) : undefined;
  }

  /** No thread is idle while tasks wait, so each task that is let through starts one. */
  private startThreads(count: number): void {
    const { concurrency, pending } = this.queue;
    this.queue.concurrency = pending + count;
    this.queue.concurrency = concurrency;
  }

  private watchEnding(end: () => void): void {
    const before = this.piscina.threads;
    end();
    const after = new Set(this.piscina.threads);
    // A thread that has exited has the id -1.
    const ending = before.find((thread) => !after.has(thread) && thread.threadId > 0);
    const timer = ending && setTimeout(() => this.tell({ type: 'thread-stuck' }), STUCK_MS);
    ending?.once('exit', () => clearTimeout(timer));
  }
}
