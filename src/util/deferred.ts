export interface Deferred<T> {
  promise: Promise<T>;
  resolve(value: T): void;
  reject(error: unknown): void;
}

/** `Promise.withResolvers`, which Node 20 lacks. */
export function deferred<T = void>(): Deferred<T> {
  const result = {} as Deferred<T>;
  result.promise = new Promise((resolve, reject) => {
    result.resolve = resolve;
    result.reject = reject;
  });
  return result;
}

/** Wakes everyone who waits for something to change. Each then checks its own condition again. */
export class Changes {
  private waiters: Deferred<void> | undefined;

  next(): Promise<void> {
    this.waiters ??= deferred();
    return this.waiters.promise;
  }

  notify(): void {
    this.waiters?.resolve();
    this.waiters = undefined;
  }
}
