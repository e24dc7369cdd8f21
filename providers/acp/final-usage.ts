import type { TokenCounts } from '../../src/contract/usage.js';

/** `PromptResponse.usage`, which the SDK types only as unstable. */
export interface FinalUsage {
  inputTokens: number;
  outputTokens: number;
  totalTokens?: number;
  thoughtTokens?: number | null;
  cachedReadTokens?: number | null;
  cachedWriteTokens?: number | null;
}

/** Agents disagree on whether cached and thought tokens are part of input and output, but not on the total. */
export function countsOf(usage: FinalUsage): TokenCounts {
  const { inputTokens, outputTokens, totalTokens = inputTokens + outputTokens } = usage;
  const written = Math.min(outputTokens + (usage.thoughtTokens ?? 0), totalTokens - inputTokens);
  return {
    inputTokens: totalTokens - written,
    outputTokens: written,
    cachedTokens: usage.cachedReadTokens ?? 0,
    cacheWriteTokens: usage.cachedWriteTokens ?? 0,
  };
}
