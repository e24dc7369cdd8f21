import { Deleter } from './deleter.js';
import { copiedIn, storeFile } from './folder.js';
import { askOwner, removeDeadSockets } from './owner.js';
import { readStore, StoreReader } from './reader.js';

export interface GcOptions {
  /** Runs with a later event are kept. Milliseconds since the epoch. */
  before: number;
  /** Also removes suspended runs, whose unfinished work is then lost. */
  unfinished?: boolean;
  /** Also removes the runs whose answers a name would reuse. */
  names?: boolean;
  dryRun?: boolean;
  /** Whether someone chose the folder. */
  named?: boolean;
  /** Removes what these runs have left outside the store. `folders` are where they worked, unless the store was copied here. */
  removeFiles?(runs: string[], folders: string[]): Promise<void>;
  /** Removes what their children's checkpoints point at. It is not called for a store that was copied here. */
  removeSessions?(checkpoints: unknown[]): Promise<void>;
}

export interface GcReport {
  removed: string[];
  /** Old runs that stay, and why. */
  kept: { run: string; reason: 'live' | 'unfinished' | 'forked' | 'named' }[];
}

type Candidate = [row: number, run: string, owner: string | null, unfinished: number, isNamed: number];

/** How much one transaction does. Other processes wait for it. */
const RUNS_AT_ONCE = 500;
const ROWS_AT_ONCE = 2000;
const PAGES_AT_ONCE = 8000;
const ANSWER_MS = 2000;

/** A later run of a name holds every answer that it reused. A trial, or a run of nothing, has left some out. */
const SUPERSEDING = `SELECT 1 FROM runs later WHERE later.data ->> '$.naming.name' = runs.data ->> '$.naming.name'
  AND later.rowid > runs.rowid AND later.data ->> 'status' <> 'loading' AND later.data ->> '$.naming.limit' IS NULL
  AND EXISTS (SELECT 1 FROM children WHERE run = later.id)`;

/** Newest first, so that a fork's run goes before the run that it needs. */
const OLD_RUNS = `
  SELECT rowid, id, owner,
    data ->> 'status' IN ('ready', 'paused') AND EXISTS (SELECT 1 FROM children WHERE run = runs.id AND open),
    data ->> '$.naming.name' IS NOT NULL AND data ->> 'status' <> 'loading' AND NOT EXISTS (${SUPERSEDING})
  FROM runs WHERE rowid < ?2 AND data ->> 'createdAt' < ?1 AND NOT EXISTS (SELECT 1 FROM children c
    WHERE c.run = runs.id AND (SELECT at FROM events WHERE child = c.id ORDER BY seq DESC LIMIT 1) >= ?1)
  ORDER BY rowid DESC LIMIT ?3`;

const LISTED = 'IN (SELECT value FROM json_each(?))';
const IS_ORPHAN = 'run NOT IN (SELECT id FROM runs)';

const ORPHANED_ANSWERS = `DELETE FROM answers WHERE rowid IN (
  SELECT rowid FROM answers WHERE task NOT IN (SELECT id FROM children) LIMIT ?)`;

/** These have a `run` column, and all came with format 3. */
const TABLES_OF_RUNS = ['merges', 'questions', 'askers', 'requests', 'bodies', 'batches'];

const orphanedIn = (table: string): string =>
  `DELETE FROM ${table} WHERE rowid IN (SELECT rowid FROM ${table} WHERE ${IS_ORPHAN} LIMIT ?)`;

const ORPHANS_FOLDERS = `
  SELECT DISTINCT e.data ->> '$.descriptor.cwd' FROM children CROSS JOIN events e ON e.child = children.id AND e.seq = 0
  WHERE ${IS_ORPHAN} AND root = children.id`;

const ORPHANS_SESSIONS = `
  SELECT DISTINCT e.data -> 'data' FROM children CROSS JOIN events e ON e.child = children.id
  WHERE ${IS_ORPHAN} AND e.data ->> 'type' = 'checkpoint' AND e.data -> '$.data.session' IS NOT NULL`;

/** Removes old runs, but never one that a process is using, nor one whose log a kept fork points at. */
export async function collectGarbage(folder: string, options: GcOptions): Promise<GcReport> {
  const reader = readStore(folder);
  if (!reader) return { removed: [], kept: [] };
  try {
    if (!reader.vouchedFor && !options.named) throw copiedIn(folder);
    const removeSessions = reader.vouchedFor ? options.removeSessions : undefined;
    if (!options.dryRun) return await remove(folder, { ...options, removeSessions });
    const selection = new Selection(reader, options);
    while ((await selection.next(RUNS_AT_ONCE)).accept());
    return selection.report;
  } finally {
    reader.close();
  }
}

/** A run's own row goes first, and what it leaves goes in steps. If those are cut off, the next call finishes them. */
async function remove(folder: string, options: GcOptions): Promise<GcReport> {
  const deleter = new Deleter(storeFile(folder));
  const store = new StoreReader(deleter.db, folder);
  try {
    const selection = new Selection(store, options);
    await deleter.repeat(RUNS_AT_ONCE, async (size) => {
      const { removed, accept } = await selection.next(size);
      deleter.db.prepare(`DELETE FROM runs WHERE id ${LISTED}`).run([JSON.stringify(removed)]);
      return accept;
    });
    const runs = store.rows<[string]>(`SELECT DISTINCT run FROM children WHERE ${IS_ORPHAN}`).flat();
    await options.removeFiles?.(runs, store.vouchedFor ? store.rows<[string]>(ORPHANS_FOLDERS).flat() : []);
    const checkpoints = store.rows<[string]>(ORPHANS_SESSIONS).map(([json]) => JSON.parse(json));
    if (checkpoints.length > 0) await options.removeSessions?.(checkpoints);
    await removeOrphans(deleter, store);
    await giveSpaceBack(deleter, store);
    await removeDeadSockets(folder, options.before, [...selection.owners]);
    return selection.report;
  } finally {
    deleter.close();
  }
}

/** Goes through the old runs, and decides which are removed. */
class Selection {
  readonly report: GcReport = { removed: [], kept: [] };
  readonly owners = new Set<string>();
  private readonly removed = new Set<string>();
  private readonly silentOwners = new Set<string>();
  private cursor = Number.MAX_SAFE_INTEGER;

  constructor(
    private readonly store: StoreReader,
    private readonly options: GcOptions,
  ) {}

  /** Decides on the next runs. That counts only once `accept` is called, which says whether there may be more. */
  async next(size: number): Promise<{ removed: string[]; accept(): boolean }> {
    const { store, options, report } = this;
    const candidates = store.rows<Candidate>(OLD_RUNS, options.before, this.cursor, size);
    const inUse = await this.inUse(candidates);
    const ids = JSON.stringify(candidates.map(([, run]) => run));
    const forks = store.rows<[string, string]>(
      `SELECT run, needed FROM needs WHERE needed ${LISTED} AND NOT ${IS_ORPHAN}`,
      ids,
    );
    const { removed, kept }: GcReport = { removed: [], kept: [] };
    const stays = (run: string): boolean => !this.removed.has(run) && !removed.includes(run);
    for (const [, run, , unfinished, isNamed] of candidates) {
      if (inUse.has(run)) kept.push({ run, reason: 'live' });
      else if (unfinished && !options.unfinished) kept.push({ run, reason: 'unfinished' });
      else if (isNamed && !options.names) kept.push({ run, reason: 'named' });
      else if (forks.some(([fork, needed]) => needed === run && stays(fork))) kept.push({ run, reason: 'forked' });
      else removed.push(run);
    }
    const accept = (): boolean => {
      for (const run of removed) this.removed.add(run);
      report.removed.push(...removed);
      report.kept.push(...kept);
      this.cursor = candidates.at(-1)?.[0] ?? 0;
      return candidates.length === size;
    };
    return { removed, accept };
  }

  /** A living owner says which of its runs it is using. One that gives no answer may be using any. */
  private async inUse(candidates: Candidate[]): Promise<Set<string>> {
    const inUse = new Set<string>();
    // The owners that a copied store names are those of the original.
    if (!this.store.vouchedFor) return inUse;
    for (const owner of new Set(candidates.flatMap(([, , owner]) => owner ?? []))) {
      this.owners.add(owner);
      const runs = candidates.flatMap(([, run, its]) => (its === owner ? run : []));
      const answer = this.silentOwners.has(owner)
        ? 'lost'
        : await askOwner<string[]>(owner, { type: 'let-go', runs }, AbortSignal.timeout(ANSWER_MS)).catch(
            () => 'lost' as const,
          );
      if (answer === 'lost') this.silentOwners.add(owner);
      if (answer !== 'dead') for (const run of answer === 'lost' ? runs : answer.value) inUse.add(run);
    }
    return inUse;
  }
}

/** Children go before their parents, and logs before what they point at, so that all that remains can be read. */
async function removeOrphans(deleter: Deleter, store: StoreReader): Promise<void> {
  const { db } = deleter;
  let cursor = Number.MAX_SAFE_INTEGER;
  await deleter.repeat(ROWS_AT_ONCE, (size) => {
    const sql = `SELECT n, id FROM children WHERE n < ? AND ${IS_ORPHAN} ORDER BY n DESC LIMIT ?`;
    const children = store.rows<[number, string]>(sql, cursor, size);
    const ids = JSON.stringify(children.map(([, id]) => id));
    db.prepare(`DELETE FROM events WHERE child ${LISTED}`).run([ids]);
    db.prepare(`DELETE FROM children WHERE id ${LISTED}`).run([ids]);
    return () => {
      cursor = children.at(-1)?.[0] ?? 0;
      return children.length === size;
    };
  });
  for (const sql of [
    ...(store.hasTable('answers') ? [ORPHANED_ANSWERS] : []),
    ...(store.hasTable('merges') ? TABLES_OF_RUNS.map(orphanedIn) : []),
    `DELETE FROM needs WHERE (run, needed) IN (SELECT run, needed FROM needs WHERE ${IS_ORPHAN} LIMIT ?)`,
    'DELETE FROM shared WHERE hash IN (SELECT hash FROM shared WHERE hash NOT IN (SELECT needed FROM needs) LIMIT ?)',
  ]) {
    await deleter.repeat(ROWS_AT_ONCE, (size) => {
      const { changes } = db.prepare(sql).run([size]);
      return () => changes === size;
    });
  }
}

function giveSpaceBack(deleter: Deleter, store: StoreReader): Promise<void> {
  const freePages = (): number => store.rows<[number]>('PRAGMA freelist_count')[0]?.[0] ?? 0;
  return deleter.repeat(PAGES_AT_ONCE, (size) => {
    const before = freePages();
    deleter.db.exec(`PRAGMA incremental_vacuum(${size})`);
    const after = freePages();
    return () => after > 0 && after < before;
  });
}
