const FIRST_DELAY_MS = 250;
const MAX_DELAY_MS = 30_000;

/** Doubles with each failure, and is jittered so that children who failed together do not return together. */
export function backoff(failures: number): number {
  return Math.min(MAX_DELAY_MS, FIRST_DELAY_MS * 2 ** failures) * (0.5 + Math.random() / 2);
}
