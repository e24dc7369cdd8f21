import { createHash } from 'node:crypto';
import { statSync } from 'node:fs';
import { attempt } from '../errors.js';
import { readBytes } from './io.js';
import { realPath } from './paths.js';

const MAX_KNOWN = 50_000;
/** A file's times are coarse, so one that changed this recently could change again and keep them. */
const SETTLED_MS = 2000;

const known = new Map<string, { stamp: string; digest: string }>();

const hash = (data: string | Buffer): string => createHash('sha256').update(data).digest('base64url').slice(0, 27);

export const digestOf = (value: unknown): string => hash(JSON.stringify(value));

/** Nothing unless a regular file is there. One that is too large or closed to us goes by its size and times. */
export function digestOfFile(path: string): string | undefined {
  const stats = attempt(() => statSync(path, { throwIfNoEntry: false }));
  if (!stats?.isFile()) return undefined;
  const stamp = `${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}`;
  const earlier = known.get(path);
  if (earlier?.stamp === stamp) return earlier.digest;
  const digest = hash(attempt(() => readBytes(realPath(path))) ?? stamp);
  if (known.size >= MAX_KNOWN) known.clear();
  if (Date.now() - stats.ctimeMs > SETTLED_MS) known.set(path, { stamp, digest });
  return digest;
}

/** The strings in a value that could be a file's path. */
export function possiblePaths(value: unknown): string[] {
  if (typeof value === 'string')
    return value.length > 0 && value.length <= 1024 ? [...new Set([value, value.trim()])] : [];
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(possiblePaths) : [];
}
