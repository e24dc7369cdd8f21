/** Of one batch, from each vendor's own reference. */
export const BATCH_LIMITS = {
  anthropic: { requests: 100_000, bytes: 256e6 },
  openai: { requests: 50_000, bytes: 200e6 },
};
