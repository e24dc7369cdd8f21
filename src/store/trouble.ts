// SQLite says "disk I/O error" or "unable to open" whatever the cause, so this looks at the folder itself.
import { accessSync, constants, statfsSync } from 'node:fs';
import { messageOf, OUT_OF_DESCRIPTORS } from '../util/errors.js';
import { isOutOfDescriptors } from '../util/files/descriptors.js';

/** SQLite needs 32 KB to open a store, and a write that failed gives back what it had taken. */
const FULL_BELOW_BYTES = 256 * 1024;

export function whyUnwritable(folder: string): 'read-only' | 'full' | undefined {
  try {
    accessSync(folder, constants.W_OK);
    const { bavail, bsize, blocks, ffree, files } = statfsSync(folder);
    // Some file systems count neither blocks nor files.
    return (blocks > 0 && bavail * bsize < FULL_BELOW_BYTES) || (files > 0 && ffree === 0) ? 'full' : undefined;
  } catch (error) {
    return ['EROFS', 'EACCES', 'EPERM'].includes((error as NodeJS.ErrnoException).code ?? '') ? 'read-only' : undefined;
  }
}

/** What is wrong, and what to do. `guess` is the advice for a cause that cannot be found. */
export function describeTrouble(folder: string, error: unknown, guess?: string): string {
  if (isOutOfDescriptors()) return OUT_OF_DESCRIPTORS;
  const why = whyUnwritable(folder);
  if (why === 'full') return 'the disk is full; free some disk space, which offshoot gc can do';
  if (why) return 'the folder is read-only; make it writable, or choose another with --state';
  return guess ? `${messageOf(error)}; ${guess}` : messageOf(error);
}
