// How much of one cap a step gets for its reply.

import { USUAL_REPLY } from '../contract/limits.js';
import type { Price } from '../contract/price.js';
import type { Cap, StepSize } from '../contract/remote.js';
import { type Amount, costOf } from '../contract/usage.js';
import type { Forecast } from './past-steps.js';

/** The part of a cap that is not shared out. It is for replies that grow, or need a second try. */
export const UNSHARED = 0.25;

/** Input may turn out to be written to the vendor's cache, which can cost more than plain input. */
export function worstCase(
  inputTokens: number,
  outputTokens: number,
  price: Price | undefined,
  requestTokens = inputTokens,
): Amount {
  const cacheWriteTokens = price && (price.cacheWrite ?? 0) > price.input ? inputTokens : 0;
  const cost = costOf({ inputTokens, outputTokens, cacheWriteTokens, requestTokens }, price);
  return { tokens: inputTokens + outputTokens, cost };
}

/** What the parts of a step take from a cap, in that cap's unit. */
export interface StepCosts {
  likelyInput: number;
  worstInput: number;
  perOutput: number;
}

export function costsIn(unit: Cap['unit'], forecast: Forecast, price: Price | undefined): StepCosts {
  const { likelyInput, worstInput, likelyMarkup, worstMarkup } = forecast;
  if (unit === 'tokens') return { likelyInput, worstInput, perOutput: 1 };
  return {
    likelyInput: worstCase(likelyInput, 0, price).cost * likelyMarkup,
    worstInput: worstCase(worstInput, 0, price).cost * worstMarkup,
    perOutput: worstCase(0, 1, price, worstInput).cost * worstMarkup,
  };
}

export interface Room {
  /** What is not spent. */
  left: number;
  /** What is not reserved either. */
  free: number;
  spenders: number;
}

/** In output tokens: the `most` that the cap could pay for, and the `share` that leaves room for other children. */
export function outputFrom(
  { left, free, spenders }: Room,
  { likelyInput, worstInput, perOutput }: StepCosts,
  { longOutput, mayGrow }: Forecast,
  { likelyOutput }: StepSize,
): { most: number; share: number } {
  // If output is free, this divides by zero: Infinity if the input can be paid for, and -Infinity if not.
  const outputFor = (amount: number): number => Math.floor(amount / perOutput + 1e-6) || 0;
  const most = outputFor(left - likelyInput);
  const equal = outputFor(left / Math.max(4, spenders / (1 - UNSHARED)) - likelyInput);
  // With no reply to go by, a few large shares waste less than many that might all be cut.
  const isUsualForAll = outputFor(left / spenders - worstInput) >= USUAL_REPLY;
  const first = isUsualForAll ? USUAL_REPLY : Math.max(USUAL_REPLY, outputFor(free / 4 - worstInput));
  // A second try pays for the input again, so a large input is not risked to save a little output.
  const least = Math.max(likelyOutput, longOutput ?? first, Math.min(USUAL_REPLY, outputFor(likelyInput / 2)));
  if (mayGrow) return { most, share: Math.min(most, least) };

  const share = Math.max(least, Math.min(equal, outputFor(free - left * UNSHARED - worstInput)));
  // A reply that its share cuts is still paid for, so a share is used only if a second try could be twice as long.
  return { most, share: spenders > 1 && outputFor(left - 2 * likelyInput) >= 3 * share ? share : most };
}
