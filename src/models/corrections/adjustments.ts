/**
 * The changes to our requests that a server's errors have called for. A request is retried only with an adjustment
 * that it lacked, and there are only so many, so retries cannot go on for ever.
 */
export type Adjustments = ReadonlySet<Adjustment>;

export type Adjustment =
  | 'use max_completion_tokens'
  | 'alternate roles'
  | 'sign calls'
  | 'send PDFs as images'
  | `omit ${(typeof OPTIONAL_FIELDS)[number] | 'include'}`
  | `no effort ${string}`
  | `${'outline' | 'open'} tool ${string}`;

/** What we send of our own accord, and a request can do without. */
export const OPTIONAL_FIELDS = [
  'stream_options',
  'cache_control',
  'prompt_cache_key',
  'prompt_cache_breakpoint',
  'service_tier',
] as const;

export const NO_ADJUSTMENTS: Adjustments = new Set();
