/** The limits that someone set for a child. Where one is absent, its guard applies. */
export interface Budget {
  maxSteps?: number;
  tokens?: number;
  /** Dollars. */
  cost?: number;
  /** Milliseconds. */
  timeout?: number;
  memoryMb?: number;
}

export interface RunBudget {
  tokens?: number;
  cost?: number;
  children?: number;
}

/** The default limits. They only stop runaways, so they count a child's own tokens and working time, not its subtree or its waits. */
export const GUARDS = { maxSteps: 100, tokens: 5_000_000, timeout: 30 * 60_000, memoryMb: 512, children: 1000 };

/** A field that is given as `undefined` leaves the one in `base` as it is. */
export const overlay = <T extends object>(base: T, changes: Partial<T>): T => ({
  ...base,
  ...Object.fromEntries(Object.entries(changes).filter(([, limit]) => limit !== undefined)),
});

export function formatDuration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)}ms`;
  const [size, unit] = ms < 120_000 ? [1000, 's'] : ms < 7_200_000 ? [60_000, 'm'] : [3_600_000, 'h'];
  return `${Number((ms / size).toFixed(1))}${unit}`;
}
