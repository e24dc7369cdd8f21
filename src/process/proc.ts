import { readFileSync } from 'node:fs';
import { attempt } from '../util/errors.js';

/** Empty for a process that has gone or that we may not look at, and on a system with no `/proc`. */
export function readProc(pid: number | 'self' | '.', file: string): string {
  return attempt(() => readFileSync(`/proc/${pid}/${file}`, 'utf8')) ?? '';
}
