import { statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type Libsql from 'libsql';
import { StoreError } from '../contract/errors.js';
import { FORMAT_VERSION } from './schema.js';
import { describeTrouble } from './trouble.js';

export type Database = Libsql.Database;
export type Statement = Libsql.Statement;

const BUSY_TIMEOUT_MS = 60_000;

export const loadSqlite = (): typeof Libsql => createRequire(import.meta.url)('libsql');

export const versionOf = (db: Database): number => (db.prepare('PRAGMA user_version').raw().get() as [number])[0];

export interface Connection {
  db: Database;
  /** A new file has version 0. */
  version: number;
}

/** Opens the file, and refuses one of a newer format before anything can change it. */
export const connect = (file: string): Connection =>
  open(file, file, 'PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA wal_autocheckpoint = 0;');

/** Closing one of these would drop the locks that this process's other connections hold, so they are kept for good. */
const unlocked: Database[] = [];

/**
 * For a folder that is full or read-only, where SQLite cannot make the file through which connections share the store.
 * Since that file is missing, nobody is writing. This reads the store as it is now, and never sees a later write.
 */
export function connectToSnapshot(file: string): Connection {
  const url = pathToFileURL(file).href;
  if (!statSync(`${file}-wal`, { throwIfNoEntry: false })?.size) return open(file, `${url}?immutable=1`);
  // An immutable store's log is not read. In exclusive mode it is, with its index in memory.
  const connection = open(file, `${url}?mode=ro&vfs=unix-none`, 'PRAGMA locking_mode = EXCLUSIVE');
  unlocked.push(connection.db);
  connection.db.close = () => connection.db;
  return connection;
}

/** A private database in a file with no name, which is gone once it is closed or we die. */
export const openTemporary = (schema: string): Database =>
  open(join(tmpdir(), 'offshoot'), '', `PRAGMA temp_store = FILE; PRAGMA journal_mode = OFF; ${schema}`).db;

function open(file: string, address: string, settings = ''): Connection {
  let db: Database | undefined;
  let version: number;
  try {
    db = new (loadSqlite())(address, { timeout: BUSY_TIMEOUT_MS });
    db.exec(settings);
    version = versionOf(db);
  } catch (error) {
    const cause = describeTrouble(dirname(file), error);
    db?.close();
    throw new StoreError(`Cannot open the store ${file}: ${cause}.`);
  }
  if (version <= FORMAT_VERSION) return { db, version };
  db.close();
  throw new StoreError(
    `Cannot open the store ${file}: a newer Offshoot wrote it (format ${version}; this one reads up to ${FORMAT_VERSION}). ` +
      'Upgrade Offshoot, or choose another state folder.',
  );
}

/**
 * Before SQLite 3.51.3, a checkpoint that races another connection's write can lose a commit. An automatic one takes no
 * write lock, and the kinds that do also wait for every reader. So `db` holds the lock while a spare connection works.
 * It says whether that went without an error.
 */
export function checkpoint(db: Database, spare: Database): boolean {
  try {
    transaction(db, () => spare.exec('PRAGMA wal_checkpoint(PASSIVE)'));
    return true;
  } catch {
    // The log still holds everything, and whatever is wrong will fail a commit soon enough.
    return false;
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
