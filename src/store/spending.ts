// What has been spent against a cap, summed from the children's rows.
import { type Amount, addUsage, NO_USAGE, type Usage } from '../contract/usage.js';
import type { StoreReader } from './reader.js';

const SPENT = `total((data ->> '$.usage.inputTokens') + (data ->> '$.usage.outputTokens')), total(data ->> '$.usage.cost')`;

const FORKED = {
  child: `WITH RECURSIVE below (id, isForked) AS (VALUES (?1, 0) UNION ALL
    SELECT c.id, isForked OR c.root = c.id FROM below CROSS JOIN children c ON c.parent = below.id)
    SELECT id FROM below WHERE isForked`,
  run: `WITH RECURSIVE below (id) AS (
    SELECT c.id FROM children p CROSS JOIN children c ON c.parent = p.id WHERE p.run = ?1 AND c.run <> ?1 UNION ALL
    SELECT c.id FROM below CROSS JOIN children c ON c.parent = below.id WHERE c.run <> ?1)
    SELECT id FROM below`,
};

function spent(store: StoreReader, condition: string, ...parameters: string[]): Amount {
  const [[tokens, cost] = [0, 0]] = store.rows<[number, number]>(
    `SELECT ${SPENT} FROM children WHERE ${condition}`,
    ...parameters,
  );
  return { tokens, cost };
}

export const spentInRun = (store: StoreReader, run: string): Amount => spent(store, 'run = ?', run);

/** Counts against a child's caps, although it is not in that child's tree. */
export const spentByForks = (store: StoreReader, child: string): Amount =>
  spent(store, `id IN (${FORKED.child})`, child);

/** All that counts against a run's caps: its own children, and the forks of those in other runs. */
export function spentUnderRun(store: StoreReader, run: string, except: string[] = []): Amount {
  const condition = `(run = ?1 OR id IN (${FORKED.run})) AND id NOT IN (SELECT value FROM json_each(?2))`;
  return spent(store, condition, run, JSON.stringify(except));
}

/** Of all of a run's children, over all attempts. */
export function usageInRun(store: StoreReader, run: string): Usage {
  const fields = [...Object.keys(NO_USAGE), 'subscriptionCost', 'saved', 'batchSaved'].map(
    (field) => `'${field}', total(data ->> '$.usage.${field}')`,
  );
  // Most rows of a large run may be reused or queued, and are passed over with one look.
  const sql = `SELECT json_object(${fields.join()}) FROM children WHERE run = ? AND data -> 'usage' <> ?`;
  const [[json] = ['']] = store.rows<[string]>(sql, run, JSON.stringify(NO_USAGE));
  const sums: Usage = JSON.parse(json);
  return addUsage(NO_USAGE, { ...sums, estimated: Boolean(sums.estimated) });
}

export function startedByModels(store: StoreReader, run: string): number {
  const sql = `SELECT count(*) FROM children c CROSS JOIN events e ON e.child = c.id AND e.seq = 0
    WHERE c.run = ? AND c.root <> c.id AND e.data ->> '$.descriptor.origin' = 'model'`;
  return store.rows<[number]>(sql, run)[0]?.[0] ?? 0;
}
