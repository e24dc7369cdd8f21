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
  /** Dollars for a thousand calls of the vendor's own tools. */
  webSearch?: number;
  fileSearch?: number;
  /** What a call costs instead, if the backend says that one of these tiers served it. */
  serviceTiers?: Record<string, Price>;
  /** The price list lacks it, so it is a guess on the high side. */
  estimated?: boolean;
}

/** Tiers that never cost more than the usual price. */
const PLAIN_TIER = /^(auto|default|standard|scale|flex|batch|on_demand)\b/;

/** A tier that the price does not know of costs as much as the dearest that it does. */
export function priceOfTier(price: Price, tier: string | undefined): Price {
  const { serviceTiers: tiers } = price;
  if (tier === undefined || !tiers) return price;
  if (Object.hasOwn(tiers, tier)) return tiers[tier] as Price;
  if (PLAIN_TIER.test(tier)) return price;
  return { ...Object.values(tiers).reduce((most, each) => (each.output > most.output ? each : most)), estimated: true };
}

/** The rates of a request with this much input. */
export function ratesFor(price: Price, inputTokens: number): Rates {
  let found: Rates & { above?: number } = price;
  for (const rates of price.longContext ?? [])
    if (inputTokens > rates.above && rates.above >= (found.above ?? 0)) found = rates;
  return found;
}

/** Anthropic and OpenAI both halve every rate, but not their tools' fees. */
export const BATCH_SHARE = 0.5;

/** A batch is never served by a faster or a slower tier, but it may be kept to a region. */
export function batchPrice({ serviceTiers = {}, ...price }: Price): Price {
  const usual = serviceTiers.default ?? serviceTiers.standard ?? price;
  const regional = serviceTiers['standard us'];
  const halved = scaledPrice(usual, BATCH_SHARE);
  return regional
    ? { ...halved, serviceTiers: { standard: halved, 'standard us': scaledPrice(regional, BATCH_SHARE) } }
    : halved;
}

export function scaledPrice({ longContext, estimated, ...rates }: Price, factor: number): Price {
  return {
    ...rates,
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
