export const EXIT = {
  ok: 0,
  /** The run ended, and some task did not complete. */
  incomplete: 1,
  /** The input or the configuration was refused, and nothing was started. */
  refused: 2,
  stopped: 130,
} as const;
