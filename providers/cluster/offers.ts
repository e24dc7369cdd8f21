import { createHash } from 'node:crypto';
import type { Redis } from 'ioredis';
import { findModel } from '../../src/config/models.js';
import type { Config } from '../../src/config/schema.js';
import { hostsBeyond } from '../../src/contract/hosts.js';
import { isWider, type Sandbox } from '../../src/contract/policy.js';
import { VERSION } from './protocol.js';
import { PREFIX } from './redis.js';

export const ADVERT_MS = 3000;
const INDEX = `${PREFIX}:workers:${VERSION}`;

/** What a worker can run, by name. Workers with equal offers share one queue. */
export interface Offer {
  /** Each provider, and whether it runs the worker's own models. An external agent has others. */
  providers: Record<string, boolean>;
  defaultProvider: string;
  models: Record<string, string>;
  sandbox: Sandbox;
  network: string[];
  tools: string[];
}

export interface Advert {
  where: string;
  capacity: number;
  queue: string;
  offer: Offer;
}

export interface Need {
  provider: string | undefined;
  model: string | undefined;
  sandbox: Sandbox;
  network?: string[];
  tools: string[];
}

export const queueOf = (offer: Offer): string =>
  createHash('sha256')
    .update(JSON.stringify([VERSION, offer]))
    .digest('hex')
    .slice(0, 12);

export function fits({ provider, model, sandbox, network, tools }: Need, offer: Offer): boolean {
  const usesOwnModels = offer.providers[provider ?? offer.defaultProvider];
  const models = Object.fromEntries(
    Object.entries(offer.models).map(([name, id]) => [name, { model: id }]),
  ) as Config['models'];
  if (typeof usesOwnModels !== 'boolean' || isWider(sandbox, offer.sandbox)) return false;
  if (hostsBeyond(offer.network, network).length > 0) return false;
  return (
    !usesOwnModels ||
    ((model === undefined || findModel({ models }, model) !== undefined) &&
      tools.every((tool) => offer.tools.includes(tool)))
  );
}

export function describeNeed({ provider, model, sandbox, network, tools }: Need): string {
  const wants = [
    provider && `the provider ${provider}`,
    model && `the model ${model}`,
    `sandbox ${sandbox}`,
    network?.length && `network ${network.join(',')}`,
    ...tools.map((tool) => `the tool ${tool}`),
  ];
  return wants.filter(Boolean).join(', ');
}

/** An advert expires unless it is renewed, so nobody has to remove a dead worker's. */
export function advertise(redis: Redis, id: string, advert: Advert): Promise<unknown> {
  const lifetime = ADVERT_MS * 3;
  return redis
    .multi()
    .set(`${INDEX}:${id}`, JSON.stringify(advert), 'PX', lifetime)
    .sadd(INDEX, id)
    .pexpire(INDEX, lifetime)
    .exec();
}

export const withdraw = (redis: Redis, id: string): Promise<unknown> =>
  redis.multi().del(`${INDEX}:${id}`).srem(INDEX, id).exec();

export async function readAdverts(redis: Redis): Promise<Advert[]> {
  const ids = await redis.smembers(INDEX);
  const adverts = ids.length > 0 ? await redis.mget(ids.map((id) => `${INDEX}:${id}`)) : [];
  const lapsed = ids.filter((_, index) => !adverts[index]);
  if (lapsed.length > 0) await redis.srem(INDEX, lapsed);
  return adverts.flatMap((advert) => (advert ? JSON.parse(advert) : []));
}
