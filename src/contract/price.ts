/** Dollars per million tokens. Cache reads and writes cost as input does, unless they have a rate of their own. */
export interface Rates {
  input: number;
  output: number;
  cachedInput?: number;
  cacheWrite?: number;
  /** For a write that is kept for an hour. */
  cacheWrite1h?: number;
}

export interface Price extends Rates {
  /** A request with more input tokens than `above` pays these rates for all of its tokens. */
  longContext?: (Rates & { above: number })[];
  /** What a call costs instead, if the backend says that one of these tiers served it. */
  serviceTiers?: Record<string, Price>;
  /** The price list lacks it, so it is a guess on the high side. */
  estimated?: boolean;
}

export const priceOfTier = (price: Price, tier: string | undefined): Price =>
  (tier !== undefined && Object.hasOwn(price.serviceTiers ?? {}, tier) && price.serviceTiers?.[tier]) || price;

/** The rates of a request with this much input. */
export function ratesFor(price: Price, inputTokens: number): Rates {
  let found: Rates & { above?: number } = price;
  for (const rates of price.longContext ?? [])
    if (inputTokens > rates.above && rates.above >= (found.above ?? 0)) found = rates;
  return found;
}

export function scaledPrice({ longContext, estimated, ...rates }: Price, factor: number): Price {
  return {
    ...scaledRates(rates, factor),
    ...(longContext && { longContext: longContext.map((each) => ({ ...each, ...scaledRates(each, factor) })) }),
    ...(estimated && { estimated }),
  };
}

function scaledRates(rates: Rates, factor: number): Rates {
  const scaled = { input: 0, output: 0 } as Rates;
  for (const key of ['input', 'output', 'cachedInput', 'cacheWrite', 'cacheWrite1h'] as const) {
    const rate = rates[key];
    if (rate !== undefined) scaled[key] = rate * factor;
  }
  return scaled;
}
