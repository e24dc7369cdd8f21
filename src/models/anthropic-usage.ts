import type { TokenCounts } from '../contract/usage.js';

/** The `usage` of Anthropic's API, which Claude Code and the AI SDK pass on as it is. */
export interface ClaudeUsage {
  input_tokens?: number | null;
  output_tokens?: number | null;
  cache_read_input_tokens?: number | null;
  cache_creation_input_tokens?: number | null;
  cache_creation?: { ephemeral_1h_input_tokens?: number } | null;
  server_tool_use?: { web_search_requests?: number } | null;
  speed?: string | null;
  inference_geo?: string | null;
}

export function countsOfClaude(usage: ClaudeUsage): TokenCounts {
  const cachedTokens = usage.cache_read_input_tokens ?? 0;
  const cacheWriteTokens = usage.cache_creation_input_tokens ?? 0;
  const inputTokens = (usage.input_tokens ?? 0) + cachedTokens + cacheWriteTokens;
  return {
    inputTokens,
    outputTokens: usage.output_tokens ?? 0,
    cachedTokens,
    cacheWriteTokens,
    ...surchargesOf(usage),
  };
}

/** What makes a call dearer than its tokens show. */
export function surchargesOf({
  cache_creation,
  server_tool_use,
  speed,
  inference_geo,
}: ClaudeUsage): Pick<TokenCounts, 'cacheWrite1hTokens' | 'serviceTier' | 'webSearches'> {
  const cacheWrite1hTokens = cache_creation?.ephemeral_1h_input_tokens;
  const serviceTier = inference_geo === 'us' ? `${speed ?? 'standard'} us` : speed;
  const webSearches = server_tool_use?.web_search_requests;
  return {
    ...(cacheWrite1hTokens && { cacheWrite1hTokens }),
    ...(webSearches && { webSearches }),
    ...(serviceTier && { serviceTier }),
  };
}
