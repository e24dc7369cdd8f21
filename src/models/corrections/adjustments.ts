/**
 * What a backend's complaints have taught, as a set that only grows and has a finite number of possible members. A
 * request is corrected only by a lesson that it was made without, so corrections cannot go on for ever.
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
