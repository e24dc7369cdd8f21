import { EventEmitter } from 'node:events';
import { createRequire } from 'node:module';
import type { MessagePort, Worker } from 'node:worker_threads';
import { Piscina } from 'piscina';
import type { FromThread, Hello, HostSetup, ThreadTask } from '../protocol.js';
import type { Job } from './job.js';

const IDLE_MS = 10_000;
/** A thread that takes longer than this to end is blocked in a system call, and only the host's death will free it. */
const STUCK_MS = 2000;

export interface Thread {
  port: MessagePort;
  worker: Worker | undefined;
  procFolder: string | undefined;
}

export interface Lease {
  /** Rejects if the thread dies. */
  done: Promise<unknown>;
  /** Ends the thread, or takes the task out of the queue. */
  discard(thread: Thread | undefined): void;
}

/** The host's threads: a piscina pool for each heap limit, since that is fixed when a thread starts. */
export class Threads {
  private readonly pools = new Map<number, Piscina>();

  constructor(
    private readonly setup: HostSetup,
    private readonly jobs: ReadonlyMap<number, Job>,
    private readonly onStuck: () => void,
  ) {}

  get count(): number {
    return [...this.pools.values()].reduce((sum, pool) => sum + pool.threads.length, 0);
  }

  run(task: ThreadTask, memoryMb: number): Lease {
    const signal = new EventEmitter();
    return {
      done: this.pool(memoryMb).run(task, { signal }),
      discard: (thread) => {
        // A worker that has exited has the id -1.
        if (thread?.worker && thread.worker.threadId > 0) {
          const timer = setTimeout(this.onStuck, STUCK_MS);
          thread.worker.once('exit', () => clearTimeout(timer));
        }
        signal.emit('abort');
      },
    };
  }

  private pool(memoryMb: number): Piscina {
    const known = this.pools.get(memoryMb);
    if (known) return known;
    const { env, rules, reuseThreads, maxThreads } = this.setup;
    const pool = new Piscina({
      filename: createRequire(import.meta.url).resolve('#built/workers/thread/main'),
      minThreads: 0,
      maxThreads,
      idleTimeout: IDLE_MS,
      // A thread waits on its own port, which needs its event loop to turn.
      atomics: 'disabled',
      recordTiming: false,
      resourceLimits: { maxOldGenerationSizeMb: memoryMb },
      env,
      execArgv: [],
      workerData: { rules, reuse: reuseThreads },
    });
    // Piscina has already replaced an idle thread that died.
    pool.on('error', () => {});
    pool.on('message', (hello: Hello | null) => hello?.port && this.connect(pool, hello));
    this.pools.set(memoryMb, pool);
    return pool;
  }

  private connect(pool: Piscina, { port, threadId, procFolder }: Hello): void {
    const thread = { port, procFolder, worker: pool.threads.find((worker) => worker.threadId === threadId) };
    let job: Job | undefined;
    port.on('message', (message: FromThread) => {
      if (message.type === 'begin') job = this.jobs.get(message.job);
      job?.hear(message, thread);
      if (message.type === 'done') job = undefined;
    });
  }
}
