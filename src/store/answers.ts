// What named runs keep of their tasks, so that a later run can tell which answers still hold.
import type { SubagentResult } from '../contract/result.js';
import type { Usage } from '../contract/usage.js';
import type { StoreReader } from './reader.js';

export interface Answer {
  result: SubagentResult;
  setup: string;
  /** One JSON value a line. */
  sources: string;
  /** What it cost when it was first given. */
  usage: Usage;
}

const LATEST = `SELECT a.setup, a.sources, a.usage, e.data FROM answers a
  CROSS JOIN children c ON c.id = a.task LEFT JOIN events e ON e.id = c.result
  WHERE a.name = ? AND a.key = ? ORDER BY a.rowid DESC LIMIT 1`;

/** Nothing unless the latest task with this key completed. */
export function latestAnswer(store: StoreReader, name: string, key: string): Answer | undefined {
  const [[setup, sources = '', usage, event] = []] = store.rows<[string?, string?, string?, string?]>(
    LATEST,
    name,
    key,
  );
  if (!setup || !usage || !event) return undefined;
  return { setup, sources, usage: JSON.parse(usage), result: JSON.parse(event).result };
}

/** A store of format 1 can be read and collected without being migrated. */
export const hasAnswers = (store: StoreReader): boolean =>
  store.rows("SELECT 1 FROM sqlite_schema WHERE name = 'answers'").length > 0;
