import { isIP } from 'node:net';
import type { Redis } from 'ioredis';
import { invalid } from '../../src/contract/errors.js';
import { messageOf } from '../../src/util/errors.js';
import { within } from '../../src/util/within.js';
import { refusalOf } from './refusals.js';

export const PREFIX = 'offshoot';
const CONNECT_MS = 10_000;
const RECONNECT_MS = 100;
/** Longer than any command blocks: BullMQ waits for a job for 5 seconds at a time. */
const SILENT_MS = 15_000;

export interface Cluster {
  bullmq: typeof import('bullmq');
  redis: Redis;
  /** The server, with no password, for messages. */
  name: string;
}

const nameOf = (url: string): string => `${new URL(url).protocol}//${new URL(url).host}`;

/** After a failover the address may lead to the new primary, while an open connection stays with the old one. */
function leavesReplica(): (error: Error) => boolean {
  let leftAt = Number.NEGATIVE_INFINITY;
  return ({ message }) => {
    // Every command that was under way fails at once, and one disconnection is enough.
    if (!/\b(READONLY|MASTERDOWN)\b/.test(message) || performance.now() - leftAt < RECONNECT_MS) return false;
    leftAt = performance.now();
    return true;
  };
}

/** The first connection must succeed, so that a wrong address or password is told at once. Later ones are retried. */
export async function connect({ url, passwordEnv }: { url: string; passwordEnv?: string }): Promise<Cluster> {
  const [bullmq, { Redis }] = await Promise.all([import('bullmq'), import('ioredis')]).catch((error) => {
    throw invalid(`A cluster needs two more packages; run: npm install bullmq ioredis (${messageOf(error)})`);
  });
  // ioredis takes a user with no password to have an empty one, and only a lower-case scheme to mean TLS.
  const address = new URL(url);
  address.password ||= encodeURIComponent((passwordEnv && process.env[passwordEnv]) ?? '');
  const { protocol, hostname } = address;
  const redis = new Redis(address.href, {
    // Node names the server only if told to, and hosted ones route by that name.
    ...(protocol === 'rediss:' && !isIP(hostname.replace(/[[\]]/g, '')) && { tls: { servername: hostname } }),
    lazyConnect: true,
    connectTimeout: CONNECT_MS,
    // A network that drops packets closes nothing, and TCP would take a quarter of an hour to give up.
    socketTimeout: SILENT_MS,
    maxRetriesPerRequest: null,
    reconnectOnError: leavesReplica(),
    retryStrategy: (tries) => Math.min(tries * 100, 1000),
  });
  let cause: unknown;
  redis.on('error', (error) => {
    cause = error;
  });
  const failed = new Promise((_, reject) => redis.once('error', reject));
  const answered = Promise.race([redis.connect().then(() => redis.ping()), failed]);
  try {
    if (!(await within(CONNECT_MS, answered))) throw new Error('it did not answer');
    await answered;
    return { bullmq, redis, name: nameOf(url) };
  } catch (error) {
    redis.disconnect();
    const why = (!cause && refusalOf(error)) || `${messageOf(cause ?? error)}; check its url and password`;
    throw invalid(`Cannot use the Redis at ${nameOf(url)}: ${why}.`);
  }
}
