import { createHash, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { HttpError } from './http.js';

/** On any port, so that a forwarded one works. */
const LOOPBACK = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i;

/** The page puts models' text into text nodes only. These headers would stop a script or an image even if it did not. */
export const SAFETY_HEADERS = {
  'content-security-policy': [
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "connect-src 'self'",
    "img-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
  ].join('; '),
  'cross-origin-opener-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'same-origin',
  'cache-control': 'no-store',
};

/** Any web page can make a browser call a loopback port, and can point a name of its own at one. */
export function requireOwnOrigin({ headers: { host = '', origin } }: IncomingMessage): void {
  if (!LOOPBACK.test(host)) throw new HttpError(403, 'FORBIDDEN', 'The Host must be 127.0.0.1 or localhost.');
  if (origin !== undefined && origin !== `http://${host}`) {
    throw new HttpError(403, 'FORBIDDEN', 'Requests from other origins are refused.');
  }
}

export function requireToken({ headers: { authorization = '' } }: IncomingMessage, token: string): void {
  const given = /^Bearer +(\S+)$/i.exec(authorization)?.[1] ?? '';
  if (timingSafeEqual(digest(given), digest(token))) return;
  throw new HttpError(
    401,
    'UNAUTHORIZED',
    'Send "Authorization: Bearer TOKEN", with the token that "offshoot ui" printed.',
  );
}

const digest = (text: string): Buffer => createHash('sha256').update(text).digest();
