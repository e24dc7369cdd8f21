import { dirname } from 'node:path';
import { StoreError } from '../contract/errors.js';
import { checkpoint, connect, type Database } from './database.js';
import { Presence } from './presence.js';
import { Reserve } from './reserve.js';
import { describeTrouble, whyUnwritable } from './trouble.js';

/** How long it waits for readers before it leaves the write-ahead log as long as it is. */
const TRUNCATE_MS = 200;

/** A connection for deleting, which works on a full disk: it gives up the store's reserve, and takes smaller steps. */
export class Deleter {
  readonly db: Database;
  private readonly spare: Database;
  private readonly reserve: Reserve;
  private readonly presence: Presence;

  constructor(private readonly file: string) {
    this.reserve = new Reserve(file);
    if (whyUnwritable(dirname(file)) === 'full') this.reserve.giveUp();
    try {
      this.db = connect(file).db;
      this.spare = connect(file).db;
      this.presence = new Presence(dirname(file));
    } catch (error) {
      throw this.failure(error);
    }
    // First, since the store may have to grow for this, and deletions would take the room.
    checkpoint(this.db, this.spare);
  }

  /**
   * Calls `step` in one transaction after another, each time with how much it may do. What it returns is called once
   * that is committed, and says whether there is more.
   */
  async repeat(most: number, step: (size: number) => (() => boolean) | Promise<() => boolean>): Promise<void> {
    const { db } = this;
    for (let size = most, hasMore = true; hasMore; checkpoint(db, this.spare)) {
      if (!this.presence.renew()) throw this.failure('another machine has begun to use it');
      try {
        db.exec('BEGIN IMMEDIATE');
        const committed = await step(size);
        db.exec('COMMIT');
        hasMore = committed();
      } catch (error) {
        if (db.inTransaction) db.exec('ROLLBACK');
        const lacksRoom = /^SQLITE_(FULL|IOERR)/.test(String((error as { code?: string }).code));
        if (!lacksRoom || (!this.reserve.giveUp() && size === 1)) throw this.failure(error);
        size = Math.ceil(size / 4);
      }
    }
  }

  close(): void {
    try {
      this.db.exec(`PRAGMA busy_timeout = ${TRUNCATE_MS}; PRAGMA wal_checkpoint(TRUNCATE)`);
    } catch {
      // The log is used again from its start.
    }
    this.reserve.cover();
    this.spare.close();
    this.db.close();
    this.presence.end();
  }

  private failure(error: unknown): StoreError {
    const folder = dirname(this.file);
    if (error instanceof StoreError && whyUnwritable(folder) !== 'full') return error;
    const cause =
      whyUnwritable(folder) === 'full'
        ? 'the disk is full, and even deleting takes a little room; free a few megabytes of disk space, and try again'
        : describeTrouble(folder, error);
    return new StoreError(`Cannot remove runs from the store ${this.file}: ${cause}.`);
  }
}
