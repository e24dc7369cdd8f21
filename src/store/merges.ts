// What merges have said of each child. Git knows what is on a branch, but not why something is missing from it.
import type { MergeResult } from '../contract/merge.js';
import type { StoreReader } from './reader.js';

export interface StoredMerge {
  result: MergeResult;
  tries: number;
}

/** Oldest child first. */
export function storedMerges(store: StoreReader, run: string, target: string): StoredMerge[] {
  const sql = `SELECT m.tries, m.data FROM merges m CROSS JOIN children c ON c.id = m.child
    WHERE m.run = ? AND m.target = ? ORDER BY c.n`;
  return store.rows<[number, string]>(sql, run, target).map(([tries, data]) => ({ tries, result: JSON.parse(data) }));
}

/** In the order that they were stored, which puts each after the tasks that it builds on. */
export const oldestFirst = (store: StoreReader, ids: string[]): string[] =>
  store
    .rows<[string]>(
      'SELECT id FROM children WHERE id IN (SELECT value FROM json_each(?)) ORDER BY n',
      JSON.stringify(ids),
    )
    .flat();

/** The branches that a child was merged into, the latest last. */
export const targetsOf = (store: StoreReader, run: string, child: string): string[] =>
  store
    .rows<[string]>(
      "SELECT target FROM merges WHERE run = ? AND child = ? AND data ->> 'status' = 'merged' ORDER BY rowid",
      run,
      child,
    )
    .flat();

/** Of the merge that a run was submitted with, once that is done. */
export function ownMergeResults(store: StoreReader, run: string): MergeResult[] {
  const { merge } = store.run(run) ?? {};
  return merge?.state === 'done' ? storedMerges(store, run, merge.options.into).map(({ result }) => result) : [];
}

/** The tasks of a fix that an earlier pass did not merge. Their problems have since been given to others, or are gone. */
export function supersededIn(store: StoreReader, run: string): Set<string> {
  const { fix, merge } = store.run(run) ?? {};
  if (!fix || !merge) return new Set();
  const sql = `SELECT c.id FROM merges m CROSS JOIN children c ON c.id = m.child
    WHERE m.run = ? AND m.target = ? AND m.data ->> 'status' <> 'merged' AND c.data ->> 'index' < ?`;
  return new Set(store.rows<[string]>(sql, run, merge.options.into, fix.passes.at(-1)?.firstTask ?? 0).flat());
}

/** What the latest merge that took up each of a run's children made of it, whichever branch that was for. */
export function latestMerges(store: StoreReader, run: string): (MergeResult & { into: string })[] {
  if (!store.hasTable('merges')) return [];
  const sql = 'SELECT target, data, max(rowid) FROM merges WHERE run = ? GROUP BY child ORDER BY 3';
  return store.rows<[string, string]>(sql, run).map(([into, data]) => ({ ...JSON.parse(data), into }));
}
