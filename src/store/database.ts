import { createRequire } from 'node:module';
import type Libsql from 'libsql';
import { messageOf, StoreError } from '../contract/errors.js';
import { FORMAT_VERSION } from './schema.js';

export type Database = Libsql.Database;
export type Statement = Libsql.Statement;

const BUSY_TIMEOUT_MS = 60_000;

export const versionOf = (db: Database): number => (db.prepare('PRAGMA user_version').raw().get() as [number])[0];

/** Opens the file, and refuses one of a newer format before anything can change it. A new file has version 0. */
export function connect(file: string): { db: Database; version: number } {
  const Sqlite: typeof Libsql = createRequire(import.meta.url)('libsql');
  try {
    const db = new Sqlite(file, { timeout: BUSY_TIMEOUT_MS });
    const version = versionOf(db);
    db.exec('PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA wal_autocheckpoint = 0;');
    if (version <= FORMAT_VERSION) return { db, version };
    db.close();
    throw new Error(
      `a newer Offshoot wrote it (format ${version}; this one reads up to ${FORMAT_VERSION}). ` +
        'Upgrade Offshoot, or choose another state folder',
    );
  } catch (error) {
    throw new StoreError(`Cannot open the store ${file}: ${messageOf(error)}.`);
  }
}

/**
 * Before SQLite 3.51.3, a checkpoint that races another connection's write can lose a commit. An automatic one takes no
 * write lock, and the kinds that do also wait for every reader. So `db` holds the lock while a spare connection works.
 */
export function checkpoint(db: Database, spare: Database): void {
  try {
    transaction(db, () => spare.exec('PRAGMA wal_checkpoint(PASSIVE)'));
  } catch {
    // The log still holds everything, and whatever is wrong will fail a commit soon enough.
  }
}

export function transaction(db: Database, work: () => void): void {
  db.exec('BEGIN IMMEDIATE');
  try {
    work();
    db.exec('COMMIT');
  } finally {
    // SQLite has already rolled back after some errors, such as a full disk.
    if (db.inTransaction) db.exec('ROLLBACK');
  }
}
