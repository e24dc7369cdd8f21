import { availableParallelism } from 'node:os';
import { expect, it } from 'vitest';
import { threadCapacity } from '../../../../src/pool/limits.js';
import { Growth } from '../../../../workers/host/threads/growth.js';

const cores = availableParallelism();

/** The limit for 50 threads and a long queue, after tasks that took this long. A new pool takes the cores for busy. */
function limitAfter(usualMs, runningMs, load = {}) {
  const growth = new Growth();
  growth.taskTook(usualMs);
  return growth.limit({
    waitedMs: 60_000,
    runningMs: Array(50).fill(runningMs),
    readyThreads: 50,
    busyShare: 1,
    ...load,
  });
}

it('gives short tasks a thread for each core, however long their queue', () => {
  expect(limitAfter(1, 1)).toBe(cores);
});

it('makes up for threads that are stuck, a few at a time', () => {
  expect(limitAfter(1, 1000)).toBe(50 + cores);
});

it('does not take the tasks of an overloaded machine for stuck', () => {
  expect(limitAfter(500, 700)).toBe(5 + cores);
});

it('gives tasks that mostly wait more threads on busy cores too, up to an eighth of the memory', () => {
  const most = Math.ceil(threadCapacity() / 8);
  expect(limitAfter(100, 100, { busyShare: 0.05 })).toBe(Math.min(50, most) + cores);
  expect(limitAfter(1e6, 1, { busyShare: 0.05, readyThreads: 1e6 })).toBe(most + cores);
  expect(limitAfter(10, 10, { busyShare: 0.05 })).toBe(cores);
});
