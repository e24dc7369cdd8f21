import { BATCH_SHARE, batchPrice, type Price, priceOfTier, ratesFor } from './price.js';

/** Dollars for a thousand searches, where the price does not say. */
const USUAL_SEARCH_FEE = 10;

export interface Usage {
  steps: number;
  /** All input, cached or not. */
  inputTokens: number;
  /** All output, reasoning included. */
  outputTokens: number;
  /** The part of the input that was read from the vendor's cache. */
  cachedTokens: number;
  /** Dollars; 0 where no price is known. */
  cost: number;
  /** The part of `cost` that nobody is charged: what work on a subscription would have cost. Absent if none. */
  subscriptionCost?: number;
  /** Dollars that caching has saved, less what writing the cache cost. Absent if that is 0. */
  saved?: number;
  /** Dollars that the batch price has saved. Absent if none. */
  batchSaved?: number;
  estimated: boolean;
}

export interface TokenCounts {
  inputTokens: number;
  outputTokens: number;
  cachedTokens?: number;
  /** The part of the input that was written to the vendor's cache. */
  cacheWriteTokens?: number;
  /** The part of those writes that is kept for an hour. */
  cacheWrite1hTokens?: number;
  /** Calls of the vendor's own tools, each of which has a fee. */
  webSearches?: number;
  fileSearches?: number;
  /** The tier that served the call, such as `priority`. */
  serviceTier?: string;
  /** Where these counts are not one whole request's: that request's input, which decides whether it is a long one. */
  requestTokens?: number;
  /** Dollars, where the backend knows better than a price list. */
  cost?: number;
  estimated?: boolean;
}

/** Text that no backend has counted. */
export interface Uncounted {
  /** At four bytes a token. */
  tokens: number;
  /** How many times as many it looks likely to have: 1 for prose and code, 1.5 for Chinese, 3 for base64. */
  density: number;
}

export interface Amount {
  tokens: number;
  cost: number;
}

export const NO_USAGE: Usage = Object.freeze({
  steps: 0,
  inputTokens: 0,
  outputTokens: 0,
  cachedTokens: 0,
  cost: 0,
  estimated: false,
});

export const tokensOf = (usage: TokenCounts): number => usage.inputTokens + usage.outputTokens;

/** Rounded far below the price of one token, so that sums print as people expect. */
export const addDollars = (a = 0, b = 0): number => Math.round((a + b) * 1e12) / 1e12;

export function addUsage(a: Usage, b: Usage): Usage {
  const sum: Usage = {
    steps: a.steps + b.steps,
    inputTokens: a.inputTokens + b.inputTokens,
    outputTokens: a.outputTokens + b.outputTokens,
    cachedTokens: a.cachedTokens + b.cachedTokens,
    cost: addDollars(a.cost, b.cost),
    estimated: a.estimated || b.estimated,
  };
  const subscriptionCost = addDollars(a.subscriptionCost, b.subscriptionCost);
  const saved = addDollars(a.saved, b.saved);
  const batchSaved = addDollars(a.batchSaved, b.batchSaved);
  if (batchSaved) sum.batchSaved = batchSaved;
  if (subscriptionCost) sum.subscriptionCost = subscriptionCost;
  if (saved) sum.saved = saved;
  return sum;
}

export function subtractUsage(a: Usage, b: Usage): Usage {
  const { steps, inputTokens, outputTokens, cachedTokens, cost, subscriptionCost = 0, saved = 0, batchSaved = 0 } = b;
  return addUsage(a, {
    steps: -steps,
    inputTokens: -inputTokens,
    outputTokens: -outputTokens,
    cachedTokens: -cachedTokens,
    cost: -cost,
    saved: -saved,
    batchSaved: -batchSaved,
    subscriptionCost: -subscriptionCost,
    estimated: false,
  });
}

export function costOf(counts: TokenCounts, price: Price | undefined): number {
  if (!price) return 0;
  const { inputTokens, outputTokens, cachedTokens = 0, cacheWriteTokens = 0, cacheWrite1hTokens = 0 } = counts;
  const rates = ratesFor(priceOfTier(price, counts.serviceTier), counts.requestTokens ?? inputTokens);
  const { input, output, cachedInput = input, cacheWrite = input, cacheWrite1h = cacheWrite } = rates;
  const fresh = inputTokens - cachedTokens - cacheWriteTokens;
  const written = (cacheWriteTokens - cacheWrite1hTokens) * cacheWrite + cacheWrite1hTokens * cacheWrite1h;
  return (fresh * input + cachedTokens * cachedInput + written + outputTokens * output) / 1e6 + feesOf(counts, price);
}

const feesOf = ({ webSearches = 0, fileSearches = 0 }: TokenCounts, price: Price): number =>
  (webSearches * (price.webSearch ?? USUAL_SEARCH_FEE) + fileSearches * (price.fileSearch ?? USUAL_SEARCH_FEE)) / 1e3;

const isGuessed = ({ serviceTier, webSearches, fileSearches }: TokenCounts, price: Price): boolean =>
  Boolean(
    priceOfTier(price, serviceTier).estimated ||
      (webSearches && price.webSearch === undefined) ||
      (fileSearches && price.fileSearch === undefined),
  );

function savedByCaching(counts: TokenCounts, price: Price | undefined): number {
  const uncached = Object.assign({}, counts, { cachedTokens: 0, cacheWriteTokens: 0, cacheWrite1hTokens: 0 });
  return addDollars(costOf(uncached, price), -costOf(counts, price));
}

export function toUsage(
  counts: TokenCounts,
  price: Price | undefined,
  steps: number,
  charged: Usage = NO_USAGE,
): Usage {
  const { inputTokens, outputTokens, cachedTokens = 0, cost = costOf(counts, price) } = counts;
  const isPriceGuessed = counts.cost === undefined && price && isGuessed(counts, price);
  const saved = cachedTokens || counts.cacheWriteTokens ? savedByCaching(counts, price) : 0;
  // A negative count corrects what was `charged` before. It may not go below that, or it would raise every cap above.
  return {
    steps,
    inputTokens: Math.max(0 - charged.inputTokens, inputTokens),
    outputTokens: Math.max(0 - charged.outputTokens, outputTokens),
    cachedTokens,
    cost: Math.max(0 - charged.cost, cost),
    ...(saved !== 0 && { saved }),
    estimated: Boolean(counts.estimated || isPriceGuessed),
  };
}

/** As `toUsage`, for a call in a batch. `price` is the usual one. */
export function toBatchUsage(counts: TokenCounts, price: Price | undefined, steps: number): Usage {
  const usage = toUsage(counts, price && batchPrice(price), steps);
  const batchSaved = price && addDollars((usage.cost - feesOf(counts, price)) * (1 / BATCH_SHARE - 1));
  return batchSaved ? { ...usage, batchSaved } : usage;
}
