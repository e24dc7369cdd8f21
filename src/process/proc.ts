import { readFileSync } from 'node:fs';

/** Empty for a process that has gone or that we may not look at, and on a system with no `/proc`. */
export function readProc(pid: number | 'self', file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'utf8');
  } catch {
    return '';
  }
}
