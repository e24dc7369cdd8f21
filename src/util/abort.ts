import { type Clock, systemClock } from './clock.js';
import { deferred } from './deferred.js';

/** Resolves with `promise`, or with nothing as soon as `signal` aborts. */
export function unlessAborted<T>(promise: Promise<T>, signal: AbortSignal | undefined): Promise<T | undefined> {
  if (!signal) return promise;
  return new Promise((resolve, reject) => {
    const forget = onAbort(signal, () => resolve(undefined));
    promise.then(resolve, reject).then(forget);
  });
}

const listeners = new WeakMap<AbortSignal, Set<() => void>>();

/**
 * Calls `listener` once `signal` has aborted, at once if it already has, and returns the function that removes it.
 * Thousands of children may share one signal, and it still gets a single listener of ours.
 */
export function onAbort(signal: AbortSignal | undefined, listener: () => void): () => void {
  if (signal?.aborted) listener();
  if (!signal || signal.aborted) return () => {};
  const all = listeners.get(signal) ?? new Set();
  if (!listeners.has(signal)) {
    listeners.set(signal, all);
    signal.addEventListener('abort', () => {
      for (const each of all) each();
    });
  }
  all.add(listener);
  return () => void all.delete(listener);
}

/** A timer that is set for longer fires at once. */
export const MAX_TIMER_MS = 2 ** 31 - 1;

/** Aborts with any of `signals`, or after `ms`. Abort it when it is no longer needed, to remove its listeners and timer. */
export function abortOnAny(
  signals: (AbortSignal | undefined)[],
  ms?: number,
  clock: Clock = systemClock,
): AbortController {
  const controller = new AbortController();
  const abort = (): void => controller.abort();
  for (const signal of signals) onAbort(controller.signal, onAbort(signal, abort));
  if (ms !== undefined) onAbort(controller.signal, clock.after(Math.min(ms, MAX_TIMER_MS), abort));
  return controller;
}

export function sleep(ms: number, signal?: AbortSignal, clock = systemClock): Promise<void> {
  const elapsed = deferred();
  const cancel = clock.after(ms, elapsed.resolve);
  return unlessAborted(elapsed.promise, signal).then(cancel);
}
