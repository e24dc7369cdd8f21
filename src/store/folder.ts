import { appendFileSync, existsSync, mkdirSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { StoreError } from '../contract/errors.js';
import { connect, type Database, transaction, versionOf } from './database.js';
import { Presence } from './presence.js';
import { FORMAT_VERSION, MIGRATIONS, TABLES } from './schema.js';
import { describeTrouble } from './trouble.js';

/** For a folder that may hold the user's files too. */
const OUR_FILES = '\n.gitignore\nstore.db*\nowners/\nworktrees/\ncaches/\n';

export const storeFile = (folder: string): string => join(folder, 'store.db');

/**
 * A store names tools to load and servers to send keys to, and a stranger's repository can ship one. So it records the
 * identity that its file has on this disk, which no copy, archive or checkout keeps.
 */
function stampOf(folder: string): string {
  const file = statSync(storeFile(folder), { bigint: true, throwIfNoEntry: false });
  return file ? `${file.ino}:${file.birthtimeNs}` : 'deleted';
}

export function isVouchedFor(db: Database, folder: string): boolean {
  return db.prepare("SELECT 1 FROM meta WHERE key = 'stamp' AND value = ?").get([stampOf(folder)]) !== undefined;
}

export const holdsLinks = (folder: string): boolean =>
  readdirSync(folder, { withFileTypes: true }).some((entry) => entry.isSymbolicLink());

/** Opens the store for writing, and makes it if need be. A store that was copied in is trusted only if the user names its folder. */
export function prepareFolder(folder: string, named: boolean): { db: Database; presence: Presence } {
  let presence: Presence | undefined;
  try {
    const isNew = mkdirSync(folder, { recursive: true, mode: 0o700 }) !== undefined;
    // A repository can ship links in place of the files that are written here.
    if (!named && holdsLinks(folder)) throw copiedIn(folder);
    presence = new Presence(folder);
    // SQLite gives its journal files this file's mode. Touching one that is in use would drop this process's locks.
    if (!existsSync(storeFile(folder))) appendFileSync(storeFile(folder), '', { mode: 0o600 });
    const { db, version } = connect(storeFile(folder));
    if (version === 0) create(db, folder);
    else if (!isVouchedFor(db, folder)) {
      if (!named) throw copiedIn(folder);
      transaction(db, () => {
        stamp(db, folder);
        // The original's owners may still be alive, and would carry out our commands on their own store.
        db.prepare('UPDATE runs SET owner = NULL WHERE instr(owner, ?) <> 1').run([join(folder, 'owners', '/')]);
      });
    }
    if (version < FORMAT_VERSION) appendFileSync(join(folder, '.gitignore'), isNew ? '*\n' : OUR_FILES);
    if (version > 0 && version < FORMAT_VERSION) migrate(db);
    useWriteAheadLog(db);
    return { db, presence };
  } catch (error) {
    presence?.end();
    throw error instanceof StoreError
      ? error
      : new StoreError(`Cannot use the state folder ${folder}: ${describeTrouble(folder, error)}.`);
  }
}

function create(db: Database, folder: string): void {
  db.exec('PRAGMA auto_vacuum = INCREMENTAL');
  transaction(db, () => {
    const [version, tables] = db
      .prepare('SELECT *, (SELECT count(*) FROM sqlite_schema) FROM pragma_user_version')
      .raw()
      .get() as number[];
    if (version !== 0) return;
    if (tables !== 0) throw new Error('its store.db belongs to another program');
    db.exec(`${TABLES} PRAGMA user_version = ${FORMAT_VERSION};`);
    stamp(db, folder);
  });
}

function migrate(db: Database): void {
  transaction(db, () => {
    // Another process may have done it while this one waited for the lock.
    for (let next = versionOf(db) + 1; next <= FORMAT_VERSION; next++) {
      db.exec(`${MIGRATIONS[next]} PRAGMA user_version = ${next};`);
    }
  });
}

/** SQLite does not wait for its lock here, so two processes that make one store together may have to try again. */
function useWriteAheadLog(db: Database, tries = 200): void {
  try {
    db.exec('PRAGMA journal_mode = WAL');
  } catch (error) {
    if (tries === 0 || (error as { code?: string }).code !== 'SQLITE_BUSY') throw error;
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10);
    useWriteAheadLog(db, tries - 1);
  }
}

function stamp(db: Database, folder: string): void {
  db.prepare("INSERT OR REPLACE INTO meta (key, value) VALUES ('stamp', ?)").run([stampOf(folder)]);
}

export const copiedIn = (folder: string): StoreError =>
  new StoreError(
    `The state folder ${folder} was copied or checked out here, and a store can name code to run. ` +
      'If you trust it, name it once with --state; otherwise delete it.',
  );
