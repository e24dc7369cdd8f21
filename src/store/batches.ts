// The model calls that go in batches, and those batches. Every list here is read a page at a time.
import type { BatchLine, BatchStatus, LineOutcome } from '../contract/batch.js';
import type { StepSize } from '../contract/remote.js';
import type { StopCause } from '../contract/result.js';
import type { Amount } from '../contract/usage.js';
import type { StoreReader } from './reader.js';
import type { Write } from './schema.js';

const PAGE = 500;

export interface StoredRequest {
  id: string;
  child: string;
  /** The child's place in its route. */
  place: number;
  /** Of its body. */
  digest: string;
  bytes: number;
  size: Omit<StepSize, 'price'>;
  /** Its child is under a cap besides its run's. */
  isCapped: boolean;
  triesLeft: number;
  /** As it was last sent, if a cap lowered its limit. A reply that this cuts is asked for again, unless there is a `cause`. */
  lowered?: { outputLimit: number; cause?: StopCause };
}

/** `unaffordable`: a cap could not pay for it, so it was not sent. */
export type RequestOutcome = LineOutcome | { unaffordable: StopCause } | { unwanted: true };

export interface StoredBatch extends BatchStatus {
  key: string;
  run: string;
  backend: string;
  /** Whose plan names its API. */
  of: Pick<StoredRequest, 'child' | 'place'>;
  /** `filling`: nothing has been sent. `sending`: the vendor may have it. `over`: its requests have left it. */
  state: 'filling' | 'sending' | 'sent' | 'over';
  bytes: number;
  /** What it may use at worst. */
  reserved: Amount;
}

export const savingBatch = (batch: StoredBatch): Write => ['batch', [batch.key, batch.run, JSON.stringify(batch)]];

export const placing = (request: StoredRequest, batch: string | null): Write => [
  'placeRequest',
  [batch, JSON.stringify(request), request.id],
];

export const settling = (id: string, batch: string | null, outcome: RequestOutcome): Write => [
  'settleRequest',
  [JSON.stringify(outcome), id, batch],
];

export const dropping = (id: string): Write[] => [
  ['dropRequest', [id]],
  ['dropBody', [id]],
];

const exists = (store: StoreReader, where: string, ...parameters: string[]): boolean =>
  store.rows(`SELECT 1 FROM requests WHERE ${where} LIMIT 1`, ...parameters).length > 0;

/** A call that has been paid for is counted even if its child has ended, so a run is unfinished while it has any. */
export const hasRequests = (store: StoreReader, run: string): boolean =>
  store.hasTable('batches') && exists(store, 'run = ?', run);

export const hasOutcomes = (store: StoreReader, run: string): boolean =>
  exists(store, 'run = ? AND outcome IS NOT NULL', run);

export const isWanted = (store: StoreReader, batch: string): boolean =>
  exists(store, 'batch = ? AND outcome IS NULL AND wanted', batch);

export const isInBatch = (store: StoreReader, batch: string, id: string): boolean =>
  exists(store, 'id = ? AND batch = ?', id, batch);

/** Those that are not over, oldest first. */
export function openBatches(store: StoreReader, run: string): StoredBatch[] {
  if (!store.hasTable('batches')) return [];
  const sql = "SELECT data FROM batches WHERE run = ? AND data ->> 'state' <> 'over' ORDER BY rowid";
  return store.rows<[string]>(sql, run).map(([data]) => JSON.parse(data));
}

/** The vendors' ids of all the batches of this state folder. */
export const knownBatches = (store: StoreReader): Set<string> =>
  new Set(store.rows<[string]>("SELECT data ->> 'id' FROM batches WHERE data ->> 'id' IS NOT NULL").flat());

const UNSENT = 'requests INDEXED BY requests_unsent WHERE run = ? AND batch IS NULL AND outcome IS NULL';

export function unsentByBackend(store: StoreReader, run: string): [backend: string, requests: number][] {
  return store.rows(`SELECT backend, count(*) FROM ${UNSENT} GROUP BY backend`, run);
}

/** In the order that they are to be sent. */
export function* unsentRequests(
  store: StoreReader,
  run: string,
  backend: string,
): Generator<{ request: StoredRequest; wanted: boolean }> {
  const [rest, order] = [
    `SELECT rank, rowid, wanted, data FROM ${UNSENT} AND backend = ?`,
    `ORDER BY rank, rowid LIMIT ${PAGE}`,
  ];
  type Row = [rank: number, row: number, wanted: number, data: string];
  for (let [rank, row] = [Number.MIN_SAFE_INTEGER, 0]; ; ) {
    // Two queries, since SQLite would search by the rank alone if they were one.
    const ofRank = store.rows<Row>(`${rest} AND rank = ? AND rowid > ? ${order}`, run, backend, rank, row);
    const page = ofRank.length > 0 ? ofRank : store.rows<Row>(`${rest} AND rank > ? ${order}`, run, backend, rank);
    for (const [, , wanted, data] of page) yield { request: JSON.parse(data), wanted: Boolean(wanted) };
    const last = page.at(-1);
    if (!last) return;
    [rank, row] = last;
  }
}

export function* linesOf(store: StoreReader, batch: string): Generator<BatchLine> {
  const sql = `SELECT rowid, id, data ->> '$.lowered.outputLimit' FROM requests
    WHERE batch = ? AND outcome IS NULL AND rowid > ? ORDER BY rowid LIMIT ?`;
  for (const [, id, outputLimit] of store.pages<[number, string, number | null]>(sql, batch, 0)) {
    const [[body] = ['']] = store.rows<[string]>('SELECT body FROM bodies WHERE id = ?', id);
    yield { id, body, outputLimit: outputLimit ?? undefined };
  }
}

export interface SettledRequest {
  request: StoredRequest;
  backend: string;
  outcome: RequestOutcome;
}

export function* settledRequests(store: StoreReader, run: string): Generator<SettledRequest> {
  const sql = `SELECT rowid, backend, data, outcome FROM requests INDEXED BY requests_settled
    WHERE run = ? AND outcome IS NOT NULL AND rowid > ? ORDER BY rowid LIMIT ?`;
  for (const [, backend, data, outcome] of store.pages<[number, string, string, string]>(sql, run, 0))
    yield { request: JSON.parse(data), backend, outcome: JSON.parse(outcome) };
}
