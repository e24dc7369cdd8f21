import { randomBytes } from 'node:crypto';
import { appendFileSync, rmSync, statSync, truncateSync } from 'node:fs';

const MIN_BYTES = 2 ** 20;
const MAX_BYTES = 32 * 2 ** 20;

/**
 * Disk space that is set aside beside the store, because even deleting from SQLite takes room. On a full disk `gc` gives
 * it up. It must hold what the write-ahead log has yet to add to the store, and then some deletions.
 */
export class Reserve {
  private readonly file: string;
  private knownBytes = 0;

  constructor(storeFile: string) {
    this.file = `${storeFile}-reserve`;
  }

  /** Grows it if `loggedBytes` have been written since the last checkpoint. It never throws. */
  cover(loggedBytes = 0): void {
    const needed = Math.min(MAX_BYTES, MIN_BYTES * (1 + Math.round((1.5 * loggedBytes) / MIN_BYTES)));
    if (needed <= this.knownBytes) return;
    try {
      // Zeros would take no room on a file system that compresses.
      if (this.size < needed) appendFileSync(this.file, randomBytes(needed - this.size), { mode: 0o600 });
      this.knownBytes = needed;
    } catch {
      // The store may still have room for itself.
    }
  }

  /** For when the log has been moved into the store. It never throws. */
  shrink(): void {
    try {
      if (this.size > MIN_BYTES) truncateSync(this.file, MIN_BYTES);
    } catch {
      // It is only larger than it need be.
    }
  }

  /** Says whether there was any. */
  giveUp(): boolean {
    const { size } = this;
    rmSync(this.file, { force: true });
    this.knownBytes = 0;
    return size > 0;
  }

  private get size(): number {
    return statSync(this.file, { throwIfNoEntry: false })?.size ?? 0;
  }
}
