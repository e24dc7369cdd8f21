import { availableParallelism, cpus } from 'node:os';
import { freeMemory, spareFiles } from '../../../src/pool/limits.js';
import { MB } from '../../../src/pool/protocol.js';

/** Starting a thread takes about this long, so a task first waits as long for one to come free. */
export const PATIENCE_MS = 40;
/** A task that has run this long is waiting or spinning, and its thread will not be free soon. */
const LONG_TASK_MS = 500;
const LONG_WAIT_MS = 1000;
/** The system counts idle time in ticks of 10 ms, so it is read over at least this long. */
const SAMPLE_MS = 100;

const LOW_MEMORY_BYTES = 192 * MB;
/** A thread's own event loop, and a few files or connections for its tools. */
const FILES_PER_THREAD = 8;
/** The other half is for connections to models. */
const maxThreads = spareFiles() / 2 / FILES_PER_THREAD;

/** What there is too little of for one more thread. */
export function shortage(threads: number): 'memory' | 'file descriptors' | undefined {
  if (threads >= maxThreads) return 'file descriptors';
  return freeMemory() < LOW_MEMORY_BYTES ? 'memory' : undefined;
}

export interface Load {
  /** How long the oldest queued task has waited. */
  waitedMs: number;
  /** How long each thread has had its task. */
  runningMs: number[];
  readyThreads: number;
}

/** Decides when a pool may start threads. On busy cores, more threads only slow down those that there are. */
export class Growth {
  private sample = { at: 0, idleMs: 0, idleCores: 0 };
  private forcedAt = 0;

  /** How many threads the pool may have. They start a few at a time, which leaves the host its share of the cores. */
  limit({ waitedMs, runningMs, readyThreads }: Load): number {
    const now = performance.now();
    const cores = availableParallelism();
    if (waitedMs < PATIENCE_MS) return 0;
    if (this.idleCores(now) >= 0.5) return readyThreads + cores;
    // Other programs may be what keeps the cores busy, so a queue that does not move still gets a thread now and then.
    const isForced = waitedMs >= LONG_WAIT_MS && now - this.forcedAt >= LONG_WAIT_MS;
    if (isForced) this.forcedAt = now;
    const held = runningMs.filter((ms) => ms >= LONG_TASK_MS).length;
    return Math.min(readyThreads + cores, Math.max(held + cores, isForced ? readyThreads + 1 : 0));
  }

  private idleCores(now: number): number {
    const { at, idleMs: before } = this.sample;
    if (now - at < SAMPLE_MS) return this.sample.idleCores;
    const idleMs = cpus().reduce((sum, { times }) => sum + times.idle, 0);
    // A sample that is old says nothing of the queue that there is now.
    this.sample = { at: now, idleMs, idleCores: now - at > 3 * SAMPLE_MS ? 0 : (idleMs - before) / (now - at) };
    return this.sample.idleCores;
  }
}
