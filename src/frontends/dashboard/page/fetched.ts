// What a view asks the server for, and asks for again when it may have changed.
import { useSignal } from '@preact/signals';
import { useEffect, useRef } from 'preact/hooks';
import { ApiError, get, pause, persist } from './client.js';

const POLL_MS = 250;
/** The server may be the run's own process, so a slow answer is asked for less often. */
const REST = { perMs: 4, mostMs: 3000 };

const readers = new Set<() => Promise<void>>();

/** For when the server is about to close. */
export const fetchAllAgain = (): Promise<unknown> => Promise.allSettled([...readers].map((read) => read()));

/**
 * A new `path` is read at once. A new `version` of it is read soon, and so is a value that says that it is not whole. The
 * last value stays until the next has come.
 */
export function useFetched<T extends object>(
  path: string,
  version?: unknown,
): { value: T | undefined; problem: string } {
  const fetched = useSignal<{ value: T | undefined; problem: string }>({ value: undefined, problem: '' });
  const wanted = useRef(version);
  wanted.current = version;
  useEffect(() => {
    const leaving = new AbortController();
    const { signal } = leaving;
    async function read(): Promise<void> {
      try {
        fetched.value = { value: await get<T>(path, signal), problem: '' };
      } catch (error) {
        if (!(error instanceof ApiError)) throw error;
        fetched.value = { ...fetched.value, problem: error.message };
      }
    }
    readers.add(read);
    void persist(signal, async () => {
      while (!signal.aborted) {
        const [asked, start] = [wanted.current, performance.now()];
        await read();
        await pause(Math.min(REST.mostMs, REST.perMs * (performance.now() - start)));
        const { isWhole = true }: { isWhole?: boolean } = fetched.value.value ?? {};
        do await pause(POLL_MS);
        while (isWhole && wanted.current === asked && !signal.aborted);
      }
    });
    return () => {
      readers.delete(read);
      leaving.abort();
    };
  }, [path]);
  return fetched.value;
}
