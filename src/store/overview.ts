// The dashboard's queries. Each query is bounded by its page, however much is stored.

import type { ChildState, ChildSummary } from '../contract/child.js';
import type { ChildEvent } from '../contract/log.js';
import type { Mark, MarkedChild } from '../contract/mark.js';
import { hasEdits } from '../contract/result.js';
import { tokensOf } from '../contract/usage.js';
import { asText } from '../util/answers.js';
import { oneLine } from '../util/text.js';
import type { StoreReader } from './reader.js';
import type { StoredRun } from './records.js';

type MarkRow = [child: string, seq: number, at: number, data: string | null];

const NOTE_CHARS = 200;

/** Reads only the part of each event that a mark is made from, which is a tiny part of a log. */
const MARK = `e.child, e.seq, e.at, CASE e.data ->> 'type'
  WHEN 'descriptor' THEN iif(e.data -> '$.descriptor.after' IS NULL, NULL, e.data)
  WHEN 'input' THEN '{"type":"input"}'
  WHEN 'retry' THEN '{"type":"retry"}'
  WHEN 'reply' THEN json_object('type', 'reply', 'usage', e.data -> 'usage')
  WHEN 'checked' THEN json_remove(e.data, '$.output')
  WHEN 'usage' THEN e.data WHEN 'state' THEN e.data WHEN 'result' THEN e.data END`;

/** The place of the latest event of any run. It only ever grows. */
export function latestCursor(store: StoreReader): number {
  return store.rows<[number]>("SELECT seq FROM sqlite_sequence WHERE name = 'events'")[0]?.[0] ?? 0;
}

/** Newest first. A run whose tasks are still being stored is left out. */
export function runsPage(
  store: StoreReader,
  before: number,
  limit: number,
): { runs: StoredRun[]; next: number | null } {
  const sql = `SELECT rowid, owner, data FROM runs
    WHERE rowid < ? AND data ->> 'status' <> 'loading' ORDER BY rowid DESC LIMIT ?`;
  const { page, next } = paged(store.rows<[number, string | null, string]>(sql, before, limit + 1), limit);
  return { runs: page.map(([, owner, data]) => ({ ...JSON.parse(data), owner })), next };
}

export function countUpTo(store: StoreReader, run: string, most: number): number {
  const sql = 'SELECT count(*) FROM (SELECT 1 FROM children WHERE run = ? LIMIT ?)';
  return store.rows<[number]>(sql, run, most)[0]?.[0] ?? 0;
}

/** How many of a run's tasks have a result now. One that is retried or revised has none meanwhile. */
export const countFinished = (store: StoreReader, run: string): number =>
  store.rows<[number]>('SELECT count(*) FROM children WHERE run = ? AND result IS NOT NULL', run)[0]?.[0] ?? 0;

/** The `row` of each of those. */
export const finishedRows = (store: StoreReader, run: string): number[] =>
  store.rows<[number]>('SELECT n FROM children WHERE run = ? AND result IS NOT NULL', run).flat();

export function firstChild(store: StoreReader, run: string): ChildSummary | undefined {
  const [row] = store.rows<[string]>('SELECT data FROM children WHERE run = ? ORDER BY n LIMIT 1', run);
  return row && JSON.parse(row[0]);
}

/** A run's children in the order that they were made, so parents come first, each with all of its marks. */
export function childrenPage(
  store: StoreReader,
  run: string,
  after: number,
  limit: number,
): { children: MarkedChild[]; next: number | null } {
  const sql = 'SELECT n, data FROM children WHERE run = ? AND n > ? ORDER BY n LIMIT ?';
  const { page, next } = paged(store.rows<[number, string]>(sql, run, after, limit + 1), limit);
  const marks = `SELECT ${MARK} FROM children c CROSS JOIN events e ON e.child = c.id
    WHERE c.run = ? AND c.n > ? AND c.n <= ? ORDER BY c.n, e.seq`;
  const children = page.map(([, data]): ChildSummary => JSON.parse(data));
  return { children: withMarks(children, store.rows(marks, run, after, page.at(-1)?.[0] ?? after)), next };
}

/** The children with an event in `after < cursor <= upTo`, as they are now, with the marks of those events. */
export function changedChildren(store: StoreReader, run: string | null, after: number, upTo: number): MarkedChild[] {
  const changes = `FROM events e CROSS JOIN children c ON c.id = e.child
    WHERE e.id > ?1 AND e.id <= ?2 AND (?3 IS NULL OR c.run = ?3)`;
  const sql = `SELECT data FROM children WHERE n IN (SELECT c.n ${changes}) ORDER BY n`;
  const children = store.rows<[string]>(sql, after, upTo, run).map(([data]): ChildSummary => JSON.parse(data));
  return withMarks(children, store.rows(`SELECT ${MARK} ${changes} ORDER BY e.id`, after, upTo, run));
}

/** The store has what a run's owner last wrote, and a dead owner could not write that its children are suspended. */
export const trueState = (stored: ChildState, isRunning: boolean): ChildState =>
  isRunning || stored === 'awaiting' || stored === 'idle' || stored === 'ended' ? stored : 'suspended';

/** Takes one row more than the page holds, which tells whether there is a next page. */
function paged<Row extends [number, ...unknown[]]>(rows: Row[], limit: number): { page: Row[]; next: number | null } {
  const page = rows.slice(0, limit);
  return { page, next: rows.length > limit ? (page.at(-1)?.[0] ?? null) : null };
}

function withMarks(children: ChildSummary[], rows: MarkRow[]): MarkedChild[] {
  const marked = new Map(children.map((child): [string, MarkedChild] => [child.id, { ...child, marks: [] }]));
  for (const [child, seq, at, data] of rows) {
    const mark = data && toMark(JSON.parse(data), seq, at);
    if (mark) marked.get(child)?.marks.push(mark);
  }
  return [...marked.values()];
}

function toMark(event: ChildEvent, seq: number, at: number): Mark | undefined {
  switch (event.type) {
    case 'descriptor':
      return { seq, at, type: 'after', ids: event.descriptor.after ?? [] };
    case 'input':
    case 'retry':
      return { seq, at, type: 'input' };
    case 'state':
      return { seq, at, type: 'state', state: event.state };
    case 'reply':
    case 'usage':
      return event.usage
        ? { seq, at, type: 'spent', tokens: tokensOf(event.usage), cost: event.usage.cost }
        : undefined;
    case 'checked':
      return { seq, at, type: 'checked', passed: event.passed, round: event.rounds };
    case 'result': {
      const { stopReason, diagnostic, output, structured, artifacts, reused } = event.result;
      const note = oneLine(diagnostic ?? asText(structured ?? output), NOTE_CHARS);
      return { seq, at, type: 'result', stopReason, note, ...(hasEdits(artifacts) && { hasEdits: true }), reused };
    }
    default:
      return undefined;
  }
}
