import { MAX_TIMER_MS } from '../../src/contract/abort.js';
import { formatDuration } from '../../src/contract/budget.js';
import type { ModelFailure } from '../../src/contract/model.js';
import { isObject } from './history.js';

export type Headers = Record<string, string | string[] | undefined>;

const anyOf = (...patterns: string[]): RegExp => new RegExp(patterns.join('|'), 'i');

const CONTEXT = anyOf(
  'context[ _](length|window|size|limit)',
  '(prompt|input) is too long',
  'prompt too long',
  'maximum (prompt|model) length',
  'exceeds the maximum number of tokens',
  'reduce the length of the messages',
);
const QUOTA = anyOf(
  'insufficient[ _](quota|balance|credits)',
  'credit balance',
  'billing_(error|hard_limit|not_active)',
  'API usage limits',
  // Gemini uses these words for a rate limit too, and then says when to come back.
  'exceeded your current quota(?![^]*retry in)',
);
const NO_ACCESS = anyOf(
  '(invalid|incorrect)[ _](x-)?api[ _-]key',
  'api key not valid',
  'model_not_found',
  'model not exist',
  'not a valid model',
  'invalid model',
);
const BUSY = anyOf('overload', 'rate[ _]limit', 'too many requests', 'server (is )?busy');

/** An error in mid-stream has a type where a response has a status. */
const STATUS_OF_TYPE: Record<string, number> = {
  invalid_request_error: 400,
  authentication_error: 401,
  permission_error: 403,
  not_found_error: 404,
  request_too_large: 413,
};

const UNREACHABLE =
  /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(HOST|NET)UNREACH|UND_ERR_(CONNECT_TIMEOUT|PRX_TLS)|ERR_(SSL|TLS)_)|CERT|SIGNATURE/;

function kindOf(status: number, words: string, waits: boolean): ModelFailure['kind'] {
  if (status === 402 || QUOTA.test(words)) return 'unavailable';
  if (status === 429 || status === 529) return 'rate-limit';
  if (status === 413 || CONTEXT.test(words)) return 'context';
  if (status === 401 || status === 403 || status === 404 || NO_ACCESS.test(words)) return 'unavailable';
  if (status >= 500) return BUSY.test(words) || (status === 503 && waits) ? 'rate-limit' : 'transient';
  return status === 408 || status === 409 ? 'transient' : 'rejected';
}

/** OpenAI's and Anthropic's own clients obey this header before they look at the status. */
function advised(kind: ModelFailure['kind'], { 'x-should-retry': advice }: Headers): ModelFailure['kind'] {
  if (advice === 'true' && (kind === 'rejected' || kind === 'unavailable')) return 'transient';
  if (advice === 'false' && kind === 'transient') return 'rejected';
  return advice === 'false' && kind === 'rate-limit' ? 'unavailable' : kind;
}

function retryAfter(headers: Headers): number | undefined {
  const text = String(headers['retry-after']);
  const readings = [
    Number.parseFloat(String(headers['retry-after-ms'])),
    Number(text) * 1000,
    Date.parse(text) - Date.now(),
  ];
  const ms = readings.find((reading) => reading > 0);
  return ms && Math.min(ms, MAX_TIMER_MS);
}

/** Servers nest their message in many ways: under `error`, under `detail`, or in a list of one. */
function wordsOf(body: unknown): string {
  if (typeof body === 'string') return body;
  const inner = Array.isArray(body) ? body[0] : isObject(body) && (body.error ?? body.message ?? body.detail);
  return inner ? wordsOf(inner) : JSON.stringify(body);
}

function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

export function responseFailure(status: number, headers: Headers, body: string): ModelFailure {
  const value = parsed(body);
  if (status < 300) {
    if (isObject(value) && value.error) return streamFailure(value.error);
    return { kind: 'rejected', message: `The answer is not an event stream; check baseUrl and api. It began: ${body}` };
  }
  const retryAfterMs = retryAfter(headers);
  const words = headers.location ? `moved to ${headers.location}; change baseUrl.` : wordsOf(value) || 'no message';
  const hint = status === 404 ? ' (Check the model name, and baseUrl: most end in /v1.)' : '';
  return {
    kind: advised(kindOf(status, body, retryAfterMs !== undefined), headers),
    message: `HTTP ${status}: ${words}${hint}`,
    ...(retryAfterMs !== undefined && { retryAfterMs }),
  };
}

/** An error that the backend sent as an event, after it had answered 200. */
export function streamFailure(error: unknown): ModelFailure {
  const { code, type } = isObject(error) ? error : ({} as Record<string, undefined>);
  const status = Number(code) >= 400 && Number(code) < 600 ? Number(code) : (STATUS_OF_TYPE[String(type)] ?? 500);
  return { kind: kindOf(status, JSON.stringify(error), false), message: wordsOf(error) };
}

export function networkFailure(error: Error & { code?: string }, origin: string, stallTimeout: number): ModelFailure {
  const { code = '' } = error;
  const cause = error.message || code;
  if (UNREACHABLE.test(code) || cause.startsWith('Proxy response')) {
    return { kind: 'unreachable', message: `Cannot connect to ${origin} (${cause}); check baseUrl and the server.` };
  }
  if (code === 'UND_ERR_HEADERS_TIMEOUT' || code === 'UND_ERR_BODY_TIMEOUT') {
    const message = `The model was silent for ${formatDuration(stallTimeout)}; raise its stallTimeout if it is only slow.`;
    return { kind: 'transient', message };
  }
  if (code === 'UND_ERR_INVALID_ARG') {
    return {
      kind: 'unavailable',
      message: `The request cannot be sent (${cause}); check the key for stray characters.`,
    };
  }
  return { kind: 'transient', message: `The connection to ${origin} broke (${cause}).` };
}

export const CUT_SHORT: ModelFailure = { kind: 'transient', message: 'The stream ended with no finish reason.' };

/** Far above any model's output limit, at about 300 bytes of framing a token. */
export const MAX_STREAM_BYTES = 128 * 2 ** 20;
export const MAX_REPLY_CHARS = 8 * 2 ** 20;
export const TOO_LARGE: ModelFailure = {
  kind: 'rejected',
  message: 'The reply passed the limit of 8 MB of text or 128 MB of events; set maxOutputTokens.',
};

/** Servers echo keys and send whole pages, and neither belongs in a result. */
export function presentable(failure: ModelFailure, apiKey: string | undefined, billed: boolean): ModelFailure {
  const message = apiKey && apiKey.length > 3 ? failure.message.replaceAll(apiKey, '[key]') : failure.message;
  return { ...failure, message: message.replace(/\s+/g, ' ').slice(0, 1000), ...(billed && { billed }) };
}
