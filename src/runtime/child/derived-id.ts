import { createHash } from 'node:crypto';

/** The same parts give the same id in any process, so that work which is replayed finds what it made before. */
export const derivedId = (...parts: (string | number)[]): string =>
  createHash('sha256').update(parts.join(' ')).digest('hex').slice(0, 12);
