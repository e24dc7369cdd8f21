/**
 * The changes to our requests that a server's errors have called for. A request is retried only with an adjustment
 * that it lacked, and there are only so many, so retries cannot go on for ever.
 */
export type Adjustments = ReadonlySet<Adjustment>;

export type Adjustment =
  | 'use max_completion_tokens'
  | 'alternate roles'
  | 'sign calls'
  | `omit ${'stream_options' | 'cache_control' | 'include'}`
  | `no effort ${string}`
  | `${'outline' | 'open'} tool ${string}`;

export const NO_ADJUSTMENTS: Adjustments = new Set();
