import { setFlagsFromString } from 'node:v8';

/** From this many children in flight, what they hold is most of a process's heap. */
export const CROWD = 2000;

/**
 * V8 lets a heap grow to four times what is live before it collects again. This is for processes of our own, and only
 * under a crowd: once a flag is set, threads start without Node's code cache.
 */
export function collectSooner(): void {
  setFlagsFromString('--heap-growing-percent=35');
}
