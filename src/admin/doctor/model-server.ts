import { fetch } from 'undici';
import type { ModelConfig } from '../../config/schema.js';
import { anthropicFormat } from '../../models/anthropic-request.js';
import { connectionsTo } from '../../models/connections.js';
import { openAiAddress } from '../../models/openai-address.js';
import { messageOf } from '../../util/errors.js';

const TIMEOUT_MS = 15_000;

/** Where a model's server lists its models, and the headers that a task would send it. */
export function addressOf(model: ModelConfig, key?: string): { url: URL; headers: Record<string, string> } {
  const { url, headers } =
    model.api === 'anthropic'
      ? anthropicFormat(model, key, { system: '', tools: [] })
      : openAiAddress(model, key, 'chat/completions');
  url.pathname = url.pathname.replace(/(chat\/completions|messages)$/, 'models');
  // Anthropic lists only 20 unless it is asked for more.
  if (model.api === 'anthropic') url.searchParams.set('limit', '1000');
  return { url, headers };
}

export class ModelServer {
  readonly url: URL;
  private readonly headers: Record<string, string>;

  constructor(
    readonly model: ModelConfig,
    key: string | undefined,
  ) {
    ({ url: this.url, headers: this.headers } = addressOf(model, key));
  }

  list(): Promise<Answer> {
    return this.request(this.url);
  }

  /** One of the server's own routes, which stand beside `/v1`. With a body, it is a POST. */
  ask(route: string, body?: object): Promise<Answer> {
    return this.request(new URL(`../${route}`, this.url), body);
  }

  get keyRefusal(): string {
    const { apiKeyEnv, headers } = this.model;
    const given = [apiKeyEnv, headers && "the model's headers"].filter(Boolean).join(' and ');
    const fix = given ? `check ${given}` : 'name the variable that holds one in apiKeyEnv';
    return `The server wants a valid key (HTTP 401); ${fix}.`;
  }

  private async request(url: URL, body?: object): Promise<Answer> {
    const dispatcher = connectionsTo(url);
    try {
      const response = await fetch(url, {
        ...(body && { method: 'POST', body: JSON.stringify(body) }),
        headers: this.headers,
        signal: AbortSignal.timeout(TIMEOUT_MS),
        // A redirect must not carry the key to another server.
        redirect: 'manual',
        dispatcher,
      });
      return { status: response.status, json: await response.json().catch(() => undefined) };
    } catch (error) {
      const cause = (error as { cause?: NodeJS.ErrnoException }).cause;
      // A fault in the network comes with a cause. This error has none, and quotes the value.
      if (error instanceof TypeError && !cause) {
        throw new Error('The request cannot be sent; check the key and headers for stray characters.');
      }
      const why = cause?.code ?? messageOf(cause ?? error);
      throw new Error(`The server cannot be reached (${why}); start it, or correct baseUrl.`);
    }
  }
}

interface Answer {
  status: number;
  json: unknown;
}
