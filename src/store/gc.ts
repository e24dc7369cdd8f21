import { existsSync, readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { checkpoint, connect, type Database, transaction } from './database.js';
import { copiedIn, isVouchedFor, storeFile } from './folder.js';
import { isAlive } from './owner.js';
import { DROP_RUN, WRITES } from './schema.js';

export interface GcOptions {
  /** Runs with a later event are kept. Milliseconds since the epoch. */
  before: number;
  /** Also removes suspended runs, whose unfinished work is then lost. */
  unfinished?: boolean;
  dryRun?: boolean;
  /** Whether someone chose the folder. */
  named?: boolean;
}

export interface GcReport {
  removed: string[];
  /** Old runs that stay, and why. */
  kept: { run: string; reason: 'live' | 'unfinished' | 'forked' }[];
}

type Candidate = [run: string, owner: string | null, unfinished: number];

/** Newest first, so that a fork's run goes before the run that it needs. */
const OLD_RUNS = `
  SELECT id, owner, data ->> 'status' = 'ready' AND EXISTS (SELECT 1 FROM children WHERE run = runs.id AND open)
  FROM runs WHERE data ->> 'createdAt' < ?1 AND NOT EXISTS (
    SELECT 1 FROM children c JOIN events e ON e.child = c.id WHERE c.run = runs.id AND e.at >= ?1)
  ORDER BY rowid DESC`;

/** Removes old runs, but never a live one, nor one whose log a kept fork points at. */
export async function collectGarbage(folder: string, options: GcOptions): Promise<GcReport> {
  const report: GcReport = { removed: [], kept: [] };
  if (!existsSync(storeFile(folder))) return report;
  const { db, version } = connect(storeFile(folder));
  try {
    if (version === 0) return report;
    const isCopy = !isVouchedFor(db, folder);
    if (isCopy && !options.named) throw copiedIn(folder);
    for (const [run, owner, unfinished] of db.prepare(OLD_RUNS).raw().all([options.before]) as Candidate[]) {
      const live = !isCopy && (await isAlive(owner));
      transaction(db, () => {
        const column = (sql: string): unknown[] => db.prepare(sql).raw().all([run]).flat();
        const takenOver = column('SELECT owner FROM runs WHERE id = ?')[0] !== owner;
        const forks = column('SELECT run FROM needs WHERE needed = ?') as string[];
        if (live || takenOver) report.kept.push({ run, reason: 'live' });
        else if (unfinished && !options.unfinished) report.kept.push({ run, reason: 'unfinished' });
        else if (forks.some((fork) => !report.removed.includes(fork))) report.kept.push({ run, reason: 'forked' });
        else {
          report.removed.push(run);
          if (!options.dryRun) for (const statement of DROP_RUN) db.prepare(WRITES[statement]).run([run]);
        }
      });
    }
    if (!options.dryRun) await tidy(db, folder, options.before);
    return report;
  } finally {
    db.close();
  }
}

async function tidy(db: Database, folder: string, before: number): Promise<void> {
  db.exec('DELETE FROM shared WHERE hash NOT IN (SELECT needed FROM needs)');
  db.exec('PRAGMA incremental_vacuum');
  const spare = connect(storeFile(folder)).db;
  checkpoint(db, spare);
  spare.close();
  const owners = join(folder, 'owners');
  for (const name of existsSync(owners) ? readdirSync(owners) : []) {
    const socket = join(owners, name);
    const file = statSync(socket, { throwIfNoEntry: false });
    if (file?.isSocket() && file.mtimeMs < before && !(await isAlive(socket))) rmSync(socket, { force: true });
  }
}
