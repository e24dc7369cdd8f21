import { createRequire } from 'node:module';
import type { PriceOptions, TieredPrices } from '@pydantic/genai-prices';
import type { Price } from '../contract/usage.js';
import type { ModelConfig } from './schema.js';

const PRIVATE_HOST = /^([^.]+|(127|10|0|192\.168|172\.(1[6-9]|2\d|3[01]))(\.\d+)+|.+\.(local|localhost|internal|lan))$/;

/** The model's own `price`, or else its vendor's list price. A server of one's own has none. */
export function knownPrice(config: ModelConfig): Price | undefined {
  if (config.price) return config.price;
  if (config.baseUrl && PRIVATE_HOST.test(new URL(config.baseUrl).hostname)) return undefined;

  // The list takes longer to load than a hundred children take to run.
  const list: typeof import('@pydantic/genai-prices') = createRequire(import.meta.url)('@pydantic/genai-prices');
  const provider = list.findProvider(vendorOf(config));
  const rates = provider && list.calcPrice({}, config.model, { provider })?.model_price;
  const input = baseRate(rates?.input_mtok);
  const output = baseRate(rates?.output_mtok);
  if (input === undefined || output === undefined) return undefined;
  return {
    input,
    output,
    cachedInput: baseRate(rates?.cache_read_mtok) ?? input,
    cacheWrite: baseRate(rates?.cache_write_mtok) ?? input,
  };
}

function vendorOf({ api, baseUrl, package: name = '' }: ModelConfig): PriceOptions {
  if (baseUrl) return { providerApiUrl: baseUrl };
  // The package is a name, or the path that it was found at.
  if (api === 'ai-sdk') return { providerId: /.*@ai-sdk[/\\]([\w-]+)/.exec(name)?.[1] ?? 'unknown' };
  return { providerId: api === 'anthropic' ? 'anthropic' : 'openai' };
}

const baseRate = (rate: number | TieredPrices | undefined): number | undefined =>
  typeof rate === 'object' ? rate.base : rate;
