import { createRequire } from 'node:module';
import type * as List from '@pydantic/genai-prices';
import { type Price, priceOfTier, type Rates, scaledPrice } from '../contract/price.js';
import type { ModelConfig } from './schema.js';

const PRIVATE_HOST = /^([^.]+|(127|10|0|192\.168|172\.(1[6-9]|2\d|3[01]))(\.\d+)+|.+\.(local|localhost|internal|lan))$/;
const VENDOR_OF_KEY = new Map<string | undefined, string>([
  ['ANTHROPIC_API_KEY', 'anthropic'],
  ['OPENAI_API_KEY', 'openai'],
]);
/** Models whose rates are not for text. */
const OTHER_MEDIA = /image|audio|realtime|tts|transcribe/;

// The list has neither of Anthropic's surcharges: https://platform.claude.com/docs/en/about-claude/pricing
const FAST_MODE = 2;
const US_ONLY = 1.1;
/** What a priority tier is taken to cost where the list does not say. */
const PRIORITY = 2;

/** The list takes longer to load than a hundred children take to run. */
const list = (): typeof List => createRequire(import.meta.url)('@pydantic/genai-prices');

type PricedModel = Pick<ModelConfig, 'api' | 'model' | 'baseUrl' | 'package' | 'price' | 'options' | 'apiKeyEnv'>;

/**
 * The model's own `price`, or else its vendor's list price, in the service tier that its options ask for. A model that
 * the list lacks gets the price of a relative. A server of one's own has none, unless it is sent a vendor's key,
 * and so is a gateway in front of that vendor.
 */
export function knownPrice(config: PricedModel): Price | undefined {
  if (config.price) return config.price;
  const direct = listedVendor(config);
  const behindGateway = VENDOR_OF_KEY.get(config.apiKeyEnv);
  const provider = direct ?? (behindGateway && list().findProvider({ providerId: behindGateway }));
  if (!provider) return undefined;

  const { service_tier, serviceTier, speed } = config.options ?? {};
  const asked = String(speed ?? service_tier ?? serviceTier ?? 'default');
  const listed = listedPrice(provider, config.model);
  const model = listed ? config.model : nearestRelative(provider, config.model);
  const standard = listed ?? (model && listedPrice(provider, model));
  if (!standard || !model) return undefined;
  const tiers =
    provider.id === 'anthropic' ? anthropicTiers(standard, asked) : tiersOf(provider, model, standard, asked);
  if (!listed || !direct) for (const price of [standard, ...Object.values(tiers)]) price.estimated = true;
  if (Object.keys(tiers).length < 2) return standard;
  return { ...priceOfTier({ ...standard, serviceTiers: tiers }, asked), serviceTiers: tiers };
}

/** The model's own `contextWindow`, or else the one that its vendor lists. */
export function knownWindow(config: PricedModel & Pick<ModelConfig, 'contextWindow'>): number | undefined {
  const provider = config.contextWindow ? undefined : listedVendor(config);
  return config.contextWindow ?? (provider && list().calcPrice({}, config.model, { provider })?.model.context_window);
}

function listedVendor(config: PricedModel): List.Provider | undefined {
  const isPrivate = config.baseUrl && PRIVATE_HOST.test(new URL(config.baseUrl).hostname);
  return isPrivate ? undefined : list().findProvider(vendorOf(config));
}

function vendorOf({ api, baseUrl, package: name = '' }: PricedModel): List.PriceOptions {
  if (baseUrl) return { providerApiUrl: baseUrl };
  // The package is a name, or the path that it was found at.
  if (api === 'ai-sdk') return { providerId: /.*@ai-sdk[/\\]([\w-]+)/.exec(name)?.[1] ?? 'unknown' };
  return { providerId: api === 'anthropic' ? 'anthropic' : 'openai' };
}

function anthropicTiers(standard: Price, asked: string): Record<string, Price> {
  const tiers = { standard, 'standard us': scaledPrice(standard, US_ONLY) };
  if (asked !== 'fast') return tiers;
  return { ...tiers, fast: scaledPrice(standard, FAST_MODE), 'fast us': scaledPrice(standard, FAST_MODE * US_ONLY) };
}

/** An OpenAI project can be set to use the priority tier, so a call may be served by a tier that it did not ask for. */
function tiersOf(provider: List.Provider, model: string, standard: Price, asked: string): Record<string, Price> {
  const tiers: Record<string, Price> = { default: standard };
  for (const { when } of list().calcPrice({}, model, { provider })?.model.price_variants ?? []) {
    const price = when.service_tier && listedPrice(provider, model, when);
    if (price) tiers[when.service_tier as string] ??= price;
  }
  if (asked === 'priority' || provider.id === 'openai' || provider.id === 'azure')
    tiers.priority ??= { ...scaledPrice(standard, PRIORITY), estimated: true };
  return tiers;
}

/** A run outlasts a discount for the time of day, so the dearest hours count. */
function listedPrice(provider: List.Provider, model: string, priceContext?: List.PriceContext): Price | undefined {
  const at = (timestamp: Date): List.PriceCalculationResult =>
    list().calcPrice({}, model, { provider, priceContext, timestamp });
  const now = at(new Date());
  const price = now && toPrice(now.model_price);
  if (!price) return undefined;
  const { prices } = now.model;
  if (!Array.isArray(prices) || !prices.some(({ constraint }) => constraint?.type === 'time_of_date')) return price;
  const hours = Array.from({ length: 24 }, (_, hour) =>
    toPrice(at(new Date(Date.now() + hour * 3_600_000))?.model_price),
  );
  const dearest = hours.reduce<Price>((most, each) => (each && sumOf(each) > sumOf(most) ? each : most), price);
  return dearest === price ? price : { ...dearest, estimated: true };
}

const sumOf = ({ input, output }: Rates): number => input + output;

const wordsOf = (id: string): string[] => id.toLowerCase().match(/[a-z]+/g) ?? [];

/** `claude-opus-4-1` is 4.01. A date at the end is no part of it. */
function versionOf(id: string): number {
  const [, major, minor = 0] = /(?<!\d)(\d\d?)(?:[.-](\d\d?))?(?!\d)/.exec(id) ?? [];
  return Number(major) + Number(minor) / 100;
}

/** The latest earlier version of the same model, or else the dearest of those whose names begin with the same words. */
function nearestRelative(provider: List.Provider, model: string): string | undefined {
  const providers = [
    provider,
    ...(provider.fallback_model_providers ?? []).map((id) => list().findProvider({ providerId: id })),
  ];
  const ids = providers.flatMap((each) => each?.models.flatMap(({ id }) => (OTHER_MEDIA.test(id) ? [] : id)) ?? []);
  const [earlier] = ids
    .filter((id) => `${wordsOf(id)}` === `${wordsOf(model)}` && versionOf(id) <= versionOf(model))
    .sort((a, b) => versionOf(b) - versionOf(a));
  if (earlier && listedPrice(provider, earlier)) return earlier;
  for (const words = wordsOf(model); words.length > 0; words.pop()) {
    const family = ids.filter((id) => wordsOf(id)[0] === words[0] && words.every((word) => wordsOf(id).includes(word)));
    const priced = family.map((id) => ({ id, sum: sumOf(listedPrice(provider, id) ?? { input: 0, output: 0 }) }));
    const [dearest] = priced.sort((a, b) => b.sum - a.sum);
    if (dearest?.sum) return dearest.id;
  }
  return undefined;
}

function toPrice(listed: List.ModelPrice = {}): Price | undefined {
  if (listed.input_mtok === undefined || listed.output_mtok === undefined) return undefined;
  const starts = Object.values(listed).flatMap((rate) => (typeof rate === 'object' ? rate.tiers : []));
  const longContext = [...new Set(starts.map(({ start }) => start))].map((above) => ({
    above,
    ...ratesAt(listed, above + 1),
  }));
  const { web_searches_kcount: webSearch, storage_searches_kcount: fileSearch } = listed;
  return {
    ...ratesAt(listed, 0),
    ...(longContext.length > 0 && { longContext }),
    ...(typeof webSearch === 'number' && { webSearch }),
    ...(typeof fileSearch === 'number' && { fileSearch }),
  };
}

function ratesAt(listed: List.ModelPrice, inputTokens: number): Rates {
  const rateOf = (key: string): number | undefined => {
    const rate = listed[key];
    return typeof rate === 'object'
      ? (rate.tiers.findLast(({ start }) => inputTokens > start)?.price ?? rate.base)
      : rate;
  };
  const input = rateOf('input_mtok') ?? 0;
  const cacheWrite1h = rateOf('cache_write_1h_mtok');
  return {
    input,
    output: rateOf('output_mtok') ?? 0,
    cachedInput: rateOf('cache_read_mtok') ?? input,
    cacheWrite: rateOf('cache_write_mtok') ?? input,
    ...(cacheWrite1h !== undefined && { cacheWrite1h }),
  };
}
