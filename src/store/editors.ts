import { type Artifact, hasEdits } from '../contract/result.js';
import type { StoreReader } from './reader.js';

/** A child whose latest result has edits from a worktree: on a branch, or in a patch. */
export interface Editor {
  id: string;
  createdAt: number;
  /** Its own working folder, and then its top-level task's. */
  folders: string[];
  artifacts: Artifact[];
}

const cwdOf = (child: string): string =>
  `(SELECT data ->> '$.descriptor.cwd' FROM events WHERE child = ${child} AND seq = 0)`;

/** Of a whole run, oldest first, or `only` one child of it. */
export function editors(store: StoreReader, run: string, only?: string): Editor[] {
  const sql = `SELECT id, data ->> 'createdAt', ${cwdOf('c.id')}, ${cwdOf('c.root')}, artifacts FROM (
    SELECT *, (SELECT data -> '$.result.artifacts' FROM events
      WHERE child = children.id AND data ->> 'type' = 'result' ORDER BY seq DESC LIMIT 1) AS artifacts
    FROM children WHERE ${only ? 'id' : 'run'} = ?) c WHERE artifacts <> '[]' ORDER BY n`;
  const rows = store.rows<[string, number, string, string, string]>(sql, only ?? run);
  return rows.flatMap(([id, createdAt, cwd, rootCwd, json]) => {
    const artifacts: Artifact[] = JSON.parse(json);
    return hasEdits(artifacts) ? { id, createdAt, folders: [cwd, rootCwd], artifacts } : [];
  });
}
