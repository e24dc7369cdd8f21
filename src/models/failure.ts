import { formatDuration } from '../contract/budget.js';
import type { ModelFailure, StatedSizes } from '../contract/model.js';
import { MAX_TIMER_MS } from '../util/abort.js';
import { attempt } from '../util/errors.js';
import { fieldsOf, isObject } from './history.js';
import type { WireFailure } from './model.js';
import { wordingOf } from './wordings.js';

export type Headers = Record<string, string | string[] | undefined>;

/** An error in mid-stream has a type where a response has a status. */
const STATUS_OF_TYPE: Record<string, number> = {
  invalid_request_error: 400,
  authentication_error: 401,
  billing_error: 402,
  permission_error: 403,
  not_found_error: 404,
  request_too_large: 413,
};

export const statusOfType = (type: unknown): number => STATUS_OF_TYPE[String(type)] ?? 500;

/** A failed response of OpenAI's has only a word for a code. All of its codes that name an image are about a bad one. */
function statusOfCode(code: string): number | undefined {
  if (Number(code) >= 400 && Number(code) < 600) return Number(code);
  if (/^(rate_limit_exceeded|flex_unavailable)$/.test(code)) return 429;
  return /(^|_)image(_|$)|^data_residency_mismatch$/.test(code) ? 400 : undefined;
}

const WAIT = /(?:retryDelay|retry-after|retry in|try again in)\W+([\d.]+)(ms|s|(?="))/i;

const ABOUT_THE_ACCOUNT = /\b(key|token|credits?|billing|account|organi[sz]ation)\b/i;

const UNREACHABLE =
  /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(HOST|NET)UNREACH|UND_ERR_(CONNECT_TIMEOUT|PRX_TLS)|ERR_(SSL|TLS)_)|CERT|SIGNATURE/;

function kindOfStatus(status: number, waits: boolean): ModelFailure['kind'] {
  if (status === 429 || status === 529 || (status === 503 && waits)) return 'rate-limit';
  if (status === 503) return 'unreachable';
  if (status === 413) return 'context';
  if (status >= 401 && status <= 404) return 'unavailable';
  return status >= 500 || status === 408 || status === 409 ? 'transient' : 'rejected';
}

/** `error` is whatever the backend sent: text, or parsed JSON, which is written anew to undo its escapes. */
export function classified(status: number, error: unknown, message: string, headers: Headers = {}): WireFailure {
  const body = typeof error === 'string' ? error : String(JSON.stringify(error));
  const { kind, fault, words, advice } = wordingOf(status, body) ?? {};
  const retryAfterMs = retryAfter(headers, body);
  const sizes = sizesOf(words?.exec(body)?.groups);
  const mayBeOwn = (status === 403 || status === 404) && !kind && !ABOUT_THE_ACCOUNT.test(body);
  return {
    kind: advised(kind ?? kindOfStatus(status, retryAfterMs !== undefined), headers),
    message: advice ? `${advice} ${message}` : message,
    ...(retryAfterMs !== undefined && { retryAfterMs }),
    ...(mayBeOwn && { mayBeOwn }),
    ...(sizes && { sizes }),
    ...(fault && { complaint: { fault, body } }),
  };
}

function sizesOf({ window, input, output, total, reserved }: Record<string, string> = {}): StatedSizes | undefined {
  const figures = { window, input: input ?? Number(total) - Number(reserved ?? 0), output };
  const named = Object.entries(figures).filter(([, figure]) => Number(figure) > 0);
  return named.length > 0 ? Object.fromEntries(named.map(([name, figure]) => [name, Number(figure)])) : undefined;
}

/** OpenAI's and Anthropic's own clients obey this header before they look at the status. */
function advised(kind: ModelFailure['kind'], { 'x-should-retry': advice }: Headers): ModelFailure['kind'] {
  if (advice === 'true' && (kind === 'rejected' || kind === 'unavailable')) return 'transient';
  if (advice === 'false' && (kind === 'transient' || kind === 'unreachable')) return 'rejected';
  return advice === 'false' && kind === 'rate-limit' ? 'unavailable' : kind;
}

function retryAfter(headers: Headers, body: string): number | undefined {
  // Gemini and OpenRouter name the wait in the body, and an error in mid-stream has no headers.
  const [, figure, unit] = WAIT.exec(body) ?? [];
  const text = String(headers['retry-after']);
  const readings = [
    Number.parseFloat(String(headers['retry-after-ms'])),
    Number(text) * 1000,
    Date.parse(text) - Date.now(),
    Number(figure) * (unit === 'ms' ? 1 : 1000),
  ];
  const ms = readings.find((reading) => reading > 0);
  return ms && Math.min(ms, MAX_TIMER_MS);
}

/** Servers nest their message in many ways: under `error`, under `detail`, or in a list of one. */
function wordsOf(body: unknown): string {
  if (typeof body === 'string') return body;
  // OpenRouter says only "Provider returned error", and keeps the provider's words here.
  const { raw } = fieldsOf(fieldsOf(body).metadata);
  if (typeof raw === 'string' && raw) return wordsOf(parsed(raw));
  const inner = Array.isArray(body) ? body[0] : isObject(body) && (body.error ?? body.message ?? body.detail);
  return inner ? wordsOf(inner) : JSON.stringify(body);
}

const parsed = (text: string): unknown => attempt(() => JSON.parse(text)) ?? text;

export function responseFailure(status: number, headers: Headers, body: string): WireFailure {
  const value = parsed(body);
  if (status < 300) {
    if (isObject(value) && value.error) return streamFailure(value.error);
    return { kind: 'rejected', message: `The answer is not an event stream; check baseUrl and api. It began: ${body}` };
  }
  const words = headers.location ? `moved to ${headers.location}; change baseUrl.` : wordsOf(value) || 'no message';
  const hint = status === 404 ? ' (Check the model name, and baseUrl: most end in /v1.)' : '';
  return classified(status, value, `HTTP ${status}: ${words}${hint}`, headers);
}

export function streamFailure(error: unknown): WireFailure {
  const { code, type } = fieldsOf(error);
  const status = statusOfCode(String(code)) ?? statusOfType(type);
  return classified(status, error, wordsOf(error));
}

export function networkFailure(error: Error & { code?: string }, origin: string, stallTimeout: number): ModelFailure {
  const { code = '' } = error;
  const cause = error.message || code;
  if (UNREACHABLE.test(code) || cause.startsWith('Proxy response')) {
    return { kind: 'unreachable', message: `Cannot connect to ${origin} (${cause}); check baseUrl and the server.` };
  }
  if (code === 'UND_ERR_HEADERS_TIMEOUT' || code === 'UND_ERR_BODY_TIMEOUT') {
    const message = `The model was silent for ${formatDuration(stallTimeout)}; raise its stallTimeout if it is only slow.`;
    return { kind: 'transient', message, unanswered: true };
  }
  if (code === 'UND_ERR_INVALID_ARG') {
    return {
      kind: 'unavailable',
      message: `The request cannot be sent (${cause}); check the key and headers for stray characters.`,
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

export interface Progress {
  hasEvents: boolean;
  hasContent: boolean;
}

/** A call that was turned away, or that only waited, is not paid for, even if its stream had opened. */
export function withProgress({ unanswered, ...failure }: WireFailure, progress: Progress): WireFailure {
  if (progress.hasContent) return { ...failure, billed: true };
  if (unanswered) return { ...failure, unanswered };
  return progress.hasEvents && failure.kind === 'transient' ? { ...failure, billed: true } : failure;
}

/** Servers echo secrets and send whole pages, and neither belongs in a result. */
export function presentable({ complaint, ...failure }: WireFailure, secrets: string[]): ModelFailure {
  const message = secrets.reduce((text, secret) => text.replaceAll(secret, '[key]'), failure.message);
  return { ...failure, message: message.replace(/\s+/g, ' ').slice(0, 1000) };
}
