import type { IncomingMessage, ServerResponse } from 'node:http';
import { SubagentError } from '../../contract/errors.js';
import { messageOf } from '../../util/errors.js';
import type { Failure } from './api.js';

const MAX_BODY_MB = 32;

export class HttpError extends Error {
  constructor(
    readonly status: number,
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

export const notFound = (what: string): HttpError => new HttpError(404, 'NOT_FOUND', `There is no ${what}.`);

export function sendJson(response: ServerResponse, status: number, body: object): void {
  response.writeHead(status, { 'content-type': 'application/json; charset=utf-8' }).end(JSON.stringify(body));
}

export function sendFailure(response: ServerResponse, error: unknown): void {
  const { status, code, message } = toHttpError(error);
  if (response.headersSent) response.destroy();
  else sendJson(response, status, { error: { code, message } } satisfies Failure);
}

function toHttpError(error: unknown): HttpError {
  if (error instanceof HttpError) return error;
  if (!(error instanceof SubagentError)) return new HttpError(500, 'INTERNAL', messageOf(error));
  return new HttpError(error.code === 'INVALID_REQUEST' ? 400 : 409, error.code, error.message);
}

export async function readJson(request: IncomingMessage): Promise<unknown> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of request.iterator({ destroyOnReturn: false })) {
    bytes += chunk.length;
    if (bytes > MAX_BODY_MB * 2 ** 20) break;
    chunks.push(chunk);
  }
  if (bytes > MAX_BODY_MB * 2 ** 20) {
    // The rest is thrown away, so that the client gets to read the refusal.
    request.resume();
    throw new HttpError(413, 'TOO_LARGE', `A body may be at most ${MAX_BODY_MB} MB.`);
  }
  try {
    return JSON.parse(new TextDecoder().decode(Buffer.concat(chunks)).trim() || '{}');
  } catch (error) {
    throw new HttpError(400, 'INVALID_REQUEST', `The body is not valid JSON: ${messageOf(error)}.`);
  }
}
