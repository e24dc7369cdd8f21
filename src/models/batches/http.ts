import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import { request } from 'undici';
import type { ModelConfig } from '../../config/schema.js';
import { BatchError } from '../../contract/batch.js';
import { connectionsTo } from '../connections.js';
import { networkFailure, presentable, responseFailure } from '../failure.js';
import { secretsOf } from '../headers.js';
import { endpoint } from '../model.js';

const MAX_ERROR_CHARS = 4000;
const CHUNK_CHARS = 256 * 1024;

/** A vendor's clock may differ from ours by this much. */
export const CLOCK_SKEW_MS = 15 * 60_000;

export interface BatchRequest {
  /** Under the server's base address, such as `/batches`. */
  path: string;
  query?: Record<string, string | undefined>;
  /** With this, it is a POST. */
  body?: string | Iterable<string>;
  type?: string;
  signal: AbortSignal;
}

/** The requests of one batch API. Neither a body that is sent nor a file of results is ever whole in memory. */
export class BatchServer {
  constructor(
    private readonly base: URL,
    private readonly headers: Record<string, string>,
    private readonly config: ModelConfig,
    private readonly apiKey: string | undefined,
  ) {}

  async json<Value>(asked: BatchRequest): Promise<Value> {
    const { body } = await this.send(asked);
    return body.json().then(
      (value) => value as Value,
      (error) => this.broke(error),
    );
  }

  async *lines<Line>(asked: BatchRequest): AsyncGenerator<Line> {
    const { body } = await this.send(asked);
    try {
      for await (const line of createInterface({ input: body })) if (line) yield JSON.parse(line);
    } catch (error) {
      this.broke(error as Error);
    } finally {
      body.on('error', () => {}).destroy();
    }
  }

  /** Newest first. Both vendors page a list alike, except for the name of the `cursor`. */
  async *list<Item extends { id: string }>(path: string, cursor: string, signal: AbortSignal): AsyncGenerator<Item> {
    for (let after: string | undefined; ; ) {
      const query = { limit: '100', [cursor]: after };
      const { data, has_more } = await this.json<{ data: Item[]; has_more: boolean }>({ path, query, signal });
      if (!Array.isArray(data)) throw new BatchError('The answer is no list of batches.', { status: 404, body: '' });
      yield* data;
      after = data.at(-1)?.id;
      if (!has_more || !after) return;
    }
  }

  /** What the server said, fit to be stored. */
  withoutSecrets(text: string): string {
    const secrets = secretsOf(this.config, this.apiKey);
    return secrets.reduce((all, secret) => all.replaceAll(secret, '[key]'), text).slice(0, MAX_ERROR_CHARS);
  }

  private async send({
    path,
    query = {},
    body,
    type = 'application/json',
    signal,
  }: BatchRequest): ReturnType<typeof request> {
    const url = endpoint(this.base.href, (base) => base + path);
    for (const [name, value] of Object.entries(query)) if (value) url.searchParams.set(name, value);
    const timeout = Math.ceil(this.config.stallTimeout);
    const response = await request(url, {
      dispatcher: connectionsTo(url),
      method: body === undefined ? 'GET' : 'POST',
      headers: { 'user-agent': 'offshoot', ...this.headers, ...(body && { 'content-type': type }) },
      body: typeof body === 'object' ? Readable.from(chunked(body), { objectMode: false }) : body,
      ...{ signal, headersTimeout: timeout, bodyTimeout: timeout },
    }).catch((error) => this.broke(error));
    const { statusCode: status, headers } = response;
    if (status < 300) return response;
    const said = this.withoutSecrets(await response.body.text().catch(() => ''));
    const { message } = presentable(responseFailure(status, headers, said), []);
    // After a server's error or a timeout, the request may still have taken effect.
    throw new BatchError(message, status < 500 && status !== 408 ? { status, body: said } : undefined);
  }

  private broke(error: Error): never {
    throw new BatchError(
      this.withoutSecrets(networkFailure(error, this.base.origin, this.config.stallTimeout).message),
    );
  }
}

function* chunked(pieces: Iterable<string>): Generator<string> {
  let chunk = '';
  for (const piece of pieces) {
    chunk += piece;
    if (chunk.length < CHUNK_CHARS) continue;
    yield chunk;
    chunk = '';
  }
  if (chunk) yield chunk;
}
