// How far a run has come, from the children's rows.
import { WORKFLOW } from '../contract/workflow.js';
import type { StoreReader } from './reader.js';

/** How many of the latest results say how long a task takes. */
const RECENT_RESULTS = 200;

/** A client is no task. The children that it started are its run's tasks. */
const IS_TASK = `run = ?1 AND iif(root = id, data ->> 'mode' <> 'client',
  parent = (SELECT id FROM children WHERE id = ?1 || '-0' AND data ->> 'mode' = 'client'))`;

const COUNTS = `count(*), total(data ->> 'stopReason' = 'completed'), total(open),
  total(data ->> 'state' IN ('running', 'waiting'))`;

export interface TaskCounts {
  tasks: number;
  done: number;
  open: number;
  /** The open ones that had left the queue when their owner last wrote. */
  started: number;
}

export function countTasks(store: StoreReader, run: string): TaskCounts {
  const sql = `SELECT ${COUNTS} FROM children WHERE ${IS_TASK}`;
  const [[tasks, done, open, started] = [0, 0, 0, 0]] = store.rows<[number, number, number, number]>(sql, run);
  return { tasks, done, open, started };
}

/** As `countTasks`, for the agents of a run's workflows, by phase. */
export function countPhases(store: StoreReader, run: string): (TaskCounts & { title: string | null })[] {
  const sql = `SELECT data ->> 'phase', ${COUNTS} FROM children
    WHERE parent IN (SELECT id FROM children WHERE run = ? AND data ->> 'provider' = ?) GROUP BY 1 ORDER BY min(n)`;
  return store
    .rows<[string | null, number, number, number, number]>(sql, run, WORKFLOW)
    .map(([title, tasks, done, open, started]) => ({ title, tasks, done, open, started }));
}

/** When its first child started, and the time of its last event. Nothing if no child has started. */
export function spanOf(store: StoreReader, run: string): { from: number; to: number } | undefined {
  const sql = `SELECT min(data ->> 'startedAt'),
    max(iif(result IS NULL, (SELECT at FROM events WHERE child = c.id ORDER BY seq DESC LIMIT 1), data ->> 'endedAt'))
    FROM children c WHERE run = ?`;
  const [[from, to] = [null, 0]] = store.rows<[number | null, number]>(sql, run);
  return from === null ? undefined : { from, to };
}

/** The mean duration of the tasks that completed lately. A reused result took no time, and says nothing. */
export function recentDuration(store: StoreReader, run: string): number | null {
  const sql = `SELECT avg(nullif(ms, 0)) FROM (SELECT e.data ->> '$.result.durationMs' AS ms
    FROM children c CROSS JOIN events e ON e.id = c.result
    WHERE c.run = ? AND c.result IS NOT NULL AND c.data ->> 'stopReason' = 'completed' ORDER BY c.result DESC LIMIT ?)`;
  return store.rows<[number | null]>(sql, run, RECENT_RESULTS)[0]?.[0] ?? null;
}

/** Whether any task's latest turn ended in one of these ways. */
export function hasEndedAs(store: StoreReader, run: string, reasons: string[]): boolean {
  const sql = `SELECT 1 FROM children WHERE run = ? AND root = id
    AND data ->> 'stopReason' IN (SELECT value FROM json_each(?)) LIMIT 1`;
  return store.rows(sql, run, JSON.stringify(reasons)).length > 0;
}

/** Whether any child is unfinished, or could take another turn. */
export function hasUnendedChildren(store: StoreReader, run: string): boolean {
  return store.rows("SELECT 1 FROM children WHERE run = ? AND data ->> 'state' <> 'ended' LIMIT 1", run).length > 0;
}

/** The tasks that never started because of another, which is now open again or has completed. */
export function unblockedTasks(store: StoreReader, run: string): string[] {
  const sql = `SELECT c.id FROM children c CROSS JOIN events e ON e.id = c.result
    CROSS JOIN children blocker ON blocker.id = e.data ->> '$.result.blockedBy'
    WHERE c.run = ? AND c.data ->> 'stopReason' = 'aborted' AND (blocker.open OR blocker.data ->> 'stopReason' = 'completed')
    ORDER BY c.n`;
  return store.rows<[string]>(sql, run).flat();
}

/** The children that call a model: all of a run's or, for a `child` that calls none, its own. It leaves out those in `except`. */
export function countListeners(
  store: StoreReader,
  run: string,
  child: string | undefined,
  except: string[],
): { open: number; ended: number } {
  const sql = `WITH silent AS (SELECT id FROM children c WHERE run = ?1 AND (data ->> 'mode' = 'client' OR data ->> 'provider' = ?2
      OR (SELECT coalesce(data -> '$.descriptor.bestOf', data -> '$.descriptor.reduce') FROM events WHERE child = c.id AND seq = 0) IS NOT NULL))
    SELECT total(open), total(NOT open) FROM children WHERE run = ?1 AND id NOT IN silent
      AND id NOT IN (SELECT value FROM json_each(?4)) AND (?3 IS NULL OR id = ?3 OR (parent = ?3 AND parent IN silent))`;
  const [[open, ended] = [0, 0]] = store.rows<[number, number]>(
    sql,
    run,
    WORKFLOW,
    child ?? null,
    JSON.stringify(except),
  );
  return { open, ended };
}
