// What named runs keep of their tasks, so that a later run can tell which answers still hold.
import type { SubagentResult } from '../contract/result.js';
import type { Usage } from '../contract/usage.js';
import type { StoreReader } from './reader.js';

export interface Answer {
  key: string;
  result: SubagentResult;
  setup: string;
  /** One JSON value a line. */
  sources: string;
  /** What it cost when it was first given. */
  usage: Usage;
}

type Row = [row: number, key: string, setup: string, sources: string, usage: string, event: string];

const KEYS_AT_ONCE = 20_000;
const MAX_READ_AHEAD = 256;

const KEYS = `SELECT json_group_array(json_array(key, rowid)) FROM (
  SELECT key, rowid FROM answers WHERE name = ? AND rowid < ? ORDER BY rowid DESC LIMIT ${KEYS_AT_ONCE})`;
/** A workflow's agent is no top-level task, so its row does not point at its result. */
const RESULT = `coalesce(c.result,
  (SELECT id FROM events WHERE child = c.id AND data ->> 'type' = 'result' ORDER BY seq DESC LIMIT 1))`;
const COMPLETED = `SELECT a.rowid, a.key, a.setup, a.sources, a.usage, e.data FROM answers a
  CROSS JOIN children c ON c.id = a.task CROSS JOIN events e ON e.id = ${RESULT}
  WHERE a.rowid >= ? AND a.rowid < ? AND a.setup IS NOT NULL`;

/** What the runs of one name had stored when this was made. */
export class EarlierAnswers {
  /** Held here, since an index of hashes would be written and read at a random page for each task. */
  private readonly latest = new Map<string, number>();
  private block = { from: 0, to: 0, rows: new Map<number, Row>() };

  /** The keys from this row on have been read. The latest run has most of those that are asked for. */
  private readFrom: number | undefined;

  constructor(
    private readonly store: StoreReader,
    private readonly name: string,
  ) {
    this.readFrom = (store.rows<[number | null]>('SELECT max(rowid) FROM answers')[0]?.[0] ?? 0) + 1;
  }

  /** Nothing unless the latest task with this key completed. */
  get(key: string): Answer | undefined {
    while (this.readFrom !== undefined && !this.latest.has(key)) this.readOlderKeys(this.readFrom);
    const row = this.latest.get(key);
    const found = row === undefined ? undefined : this.read(row);
    // After `gc`, a row's number may be another's.
    return found?.[1] === key ? toAnswer(found) : undefined;
  }

  private readOlderKeys(before: number): void {
    const page: [string, number][] = JSON.parse(this.store.rows<[string]>(KEYS, this.name, before)[0]?.[0] ?? '[]');
    for (const [key, row] of page) if (!this.latest.has(key)) this.latest.set(key, row);
    this.readFrom = page[KEYS_AT_ONCE - 1]?.[1];
  }

  /** It reads further ahead for as long as the tasks come in the order that they had. */
  private read(row: number): Row | undefined {
    const { from, to } = this.block;
    if (row < from || row >= to) {
      const end = row + (row === to ? Math.min(2 * (to - from), MAX_READ_AHEAD) : 1);
      this.block = {
        from: row,
        to: end,
        rows: new Map(this.store.rows<Row>(COMPLETED, row, end).map((each) => [each[0], each])),
      };
    }
    return this.block.rows.get(row);
  }
}

/** The answers of a name that left edits on a branch or in a patch, oldest first. */
export function answersWithEdits(store: StoreReader, name: string): Answer[] {
  const sql = `${COMPLETED} AND a.name = ? AND EXISTS (
    SELECT 1 FROM json_each(e.data, '$.result.artifacts') WHERE value ->> 'type' IN ('branch', 'patch')) ORDER BY a.rowid`;
  return store.rows<Row>(sql, 0, Number.MAX_SAFE_INTEGER, name).map(toAnswer);
}

export function firstUsageIn(store: StoreReader, run: string): Map<string, Usage> {
  const sql = `SELECT a.task, a.usage FROM children c CROSS JOIN answers a ON a.task = c.id
    WHERE c.run = ? AND a.usage IS NOT NULL`;
  return new Map(store.rows<[string, string]>(sql, run).map(([task, usage]) => [task, JSON.parse(usage)]));
}

function toAnswer([, key, setup, sources, usage, event]: Row): Answer {
  return { key, setup, sources, usage: JSON.parse(usage), result: JSON.parse(event).result };
}

/** The task that did the work which this one reused. Nothing if `gc` has removed it. */
export function originalOf(store: StoreReader, reused: string): string | undefined {
  const sql = `SELECT c.id FROM answers a CROSS JOIN children own ON own.id = a.task
    CROSS JOIN answers o ON o.name = a.name AND o.key = a.key CROSS JOIN children c ON c.id = o.task
    WHERE a.task = ? AND c.n < own.n AND c.data ->> 'startedAt' IS NOT NULL ORDER BY c.n DESC LIMIT 1`;
  return store.rows<[string]>(sql, reused)[0]?.[0];
}
