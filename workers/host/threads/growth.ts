import { availableParallelism, cpus } from 'node:os';
import { FILES_FOR_MODELS, freeMemory, spareFiles, threadCapacity } from '../../../src/pool/limits.js';
import { MB } from '../../../src/pool/protocol.js';

/** Starting a thread takes about this long, so a task first waits as long for one to come free. */
export const PATIENCE_MS = 40;
/** A task that has run this long, and far longer than most, is stuck or spinning. Its thread will not be free soon. */
const LONG_TASK_MS = 500;
const LONG_TASK_FACTOR = 4;
/** The pool may have one more thread for each this much of a usual task's time: short tasks gain nothing from many. */
const MS_PER_THREAD = { idleCores: 2, busyCores: 100 };
/** Tasks that take this long, in a thread that is busy for less than this share of its time, are waiting for something. */
const WAITING = { ms: 100, busyShare: 0.2 };
/** Slow tasks may have threads for an eighth of the machine's memory. */
const MAX_FOR_SLOW_TASKS = Math.ceil(threadCapacity() / 8);
/** How much one task's time counts in the usual time. */
const WEIGHT = 0.05;
/** The system counts idle time in ticks of 10 ms, so it is read over at least this long. */
const SAMPLE_MS = 100;

const LOW_MEMORY_BYTES = 192 * MB;
/** A thread's own event loop, and a few files or connections for its tools. */
const FILES_PER_THREAD = 8;
const maxThreads = (spareFiles() * (1 - FILES_FOR_MODELS)) / FILES_PER_THREAD;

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
  /** How much of its life the oldest thread has spent running code. */
  busyShare: number;
}

/** Decides when a pool may start threads. On busy cores, more threads only help tasks that mostly wait. */
export class Growth {
  private sample = { at: Number.NEGATIVE_INFINITY, idleMs: 0, idleCores: 0 };
  private usualMs: number | undefined;

  taskTook(ms: number): void {
    this.usualMs = (this.usualMs ?? ms) * (1 - WEIGHT) + ms * WEIGHT;
  }

  /** How many threads the pool may have. They start a few at a time, which leaves the host its share of the cores. */
  limit({ waitedMs, runningMs, readyThreads, busyShare }: Load): number {
    if (waitedMs < PATIENCE_MS) return 0;
    const cores = availableParallelism();
    const isIdle = this.idleCores(performance.now()) >= 0.5;
    const usualMs = this.usualMs ?? 0;
    const longMs = isIdle ? PATIENCE_MS : LONG_TASK_MS;
    const held = runningMs.filter((ms) => ms >= Math.max(longMs, LONG_TASK_FACTOR * usualMs)).length;
    const areWaiting = usualMs >= WAITING.ms && busyShare < WAITING.busyShare;
    const msPerThread = MS_PER_THREAD[isIdle || areWaiting ? 'idleCores' : 'busyCores'];
    const forSlowTasks = Math.min(MAX_FOR_SLOW_TASKS, Math.floor(usualMs / msPerThread));
    return cores + Math.min(readyThreads, held + forSlowTasks);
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
