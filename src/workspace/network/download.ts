import PQueue from 'p-queue';
import { Agent, fetch, ProxyAgent, type Response } from 'undici';
import { formatDuration } from '../../contract/budget.js';
import { abortOnAny } from '../../util/abort.js';
import type { Clock } from '../../util/clock.js';
import { attempt, messageOf } from '../../util/errors.js';
import { VERSION } from '../../util/version.js';
import { lookupOf, routeTo } from './guard.js';

const MAX_MB = 20;
const MAX_REDIRECTS = 10;
/** For each request, from when it is its turn at the host. */
const TIMEOUT_MS = 30_000;
const REQUESTS_PER_HOST = 4;
const REDIRECTS = [301, 302, 303, 307, 308];
const HEADERS = { 'user-agent': `offshoot/${VERSION}`, accept: 'text/markdown, text/html;q=0.9, */*;q=0.8' };

export interface Download {
  /** After redirects. */
  url: URL;
  contentType: string | null;
  bytes: Buffer;
}

export function webAddress(text: string, base?: URL): URL {
  const url = attempt(() => new URL(text, base));
  if (!url || !/^https?:$/.test(url.protocol)) throw new Error('Only an http:// or https:// address can be fetched.');
  if (url.username || url.password) throw new Error('An address with a user or a password cannot be fetched.');
  url.hash = '';
  return url;
}

/** Gets what is at an address, within the limits of size, time and redirects. Each redirect is judged as the first address is. */
export class Downloader {
  private readonly queues = new Map<string, PQueue>();

  constructor(private readonly clock: Clock) {}

  async get(first: URL, hosts: readonly string[], signal: AbortSignal): Promise<Download> {
    let url = first;
    for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      const answer = await this.queueOf(url.hostname).add(() => this.request(url, hosts, signal), { signal });
      if (!(answer instanceof URL)) return answer;
      url = answer;
    }
    throw new Error(`${first} redirects more than ${MAX_REDIRECTS} times.`);
  }

  private queueOf(name: string): PQueue {
    const known = this.queues.get(name);
    if (known) return known;
    const queue = new PQueue({ concurrency: REQUESTS_PER_HOST });
    this.queues.set(
      name,
      queue.on('idle', () => this.queues.delete(name)),
    );
    return queue;
  }

  /** Gives the next address, if the answer is a redirect. */
  private async request(url: URL, hosts: readonly string[], signal: AbortSignal): Promise<Download | URL> {
    const isSecure = url.protocol === 'https:';
    const route = await routeTo(
      hosts,
      { name: url.hostname, port: Number(url.port) || (isSecure ? 443 : 80) },
      isSecure,
    );
    const dispatcher = route.proxy
      ? new ProxyAgent({ uri: route.proxy.href, proxyTunnel: isSecure })
      : new Agent({ connect: { lookup: lookupOf(() => route.addresses) } });
    const limit = abortOnAny([signal], TIMEOUT_MS, this.clock);
    try {
      const response = await fetch(url, { dispatcher, headers: HEADERS, redirect: 'manual', signal: limit.signal });
      const { status, statusText, headers } = response;
      const location = headers.get('location');
      if (location && REDIRECTS.includes(status)) return webAddress(location, url);
      if (!response.ok) throw new Error(`The server answered ${status} ${statusText}`.trim());
      return { url, contentType: headers.get('content-type'), bytes: await bytesOf(response) };
    } catch (error) {
      const why = limit.signal.aborted ? `It took more than ${formatDuration(TIMEOUT_MS)}` : causeOf(error);
      throw new Error(`${url} could not be fetched. ${why}`);
    } finally {
      limit.abort();
      await dispatcher.destroy();
    }
  }
}

/** They are counted once they are unpacked. */
async function bytesOf({ body }: Response): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body ?? []) {
    size += chunk.length;
    if (size > MAX_MB * 2 ** 20) throw new Error(`It is larger than ${MAX_MB} MB`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** `fetch` says only "fetch failed". */
function causeOf(error: unknown): string {
  const cause = error instanceof AggregateError ? error.errors[0] : (error as Error).cause;
  return cause instanceof Error ? causeOf(cause) : messageOf(error);
}
