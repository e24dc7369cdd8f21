import { randomUUID } from 'node:crypto';
import { setImmediate as nextTick } from 'node:timers/promises';
import { NOTHING } from '../../scheduler/ledger.js';
import { placing, type StoredBatch, savingBatch, settling, unsentRequests } from '../../store/batches.js';
import type { Store } from '../../store/store.js';
import type { Requests } from './requests.js';
import type { Reservations } from './reservations.js';

/** For what a vendor's file has around each body. */
const LINE_BYTES = 160;
const REQUESTS_PER_COMMIT = 500;

interface Assembly {
  run: string;
  backend: string;
  /** How many requests wait. */
  unsent: number;
  /** In place of the vendor's limit, once it has refused a batch for its size. */
  mostRequests: number | undefined;
  /** Other batches are out, so what a cap has left is not known yet. */
  leavesCapped: boolean;
  reservations: Reservations;
}

/** Fills one batch from a backend's unsent requests, as far as the vendor's limits and every cap allow. */
export async function assemble(
  { store, requests }: { store: Store; requests: Requests },
  { run, backend, unsent, mostRequests = Number.POSITIVE_INFINITY, leavesCapped, reservations }: Assembly,
  signal: AbortSignal,
): Promise<{ batch: StoredBatch | undefined; isFull: boolean }> {
  let batch: StoredBatch | undefined;
  let source: ReturnType<Requests['sourceOf']> | undefined;
  let [read, isFull] = [0, false];
  for (const { request, wanted } of unsentRequests(store.read, run, backend)) {
    if (++read % REQUESTS_PER_COMMIT === 0) await store.commit().then(() => nextTick());
    signal.throwIfAborted();
    if (!wanted) store.write(settling(request.id, null, { unwanted: true }));
    if (!wanted || (request.isCapped && leavesCapped)) continue;

    source ??= requests.sourceOf(request);
    const { limits, plan } = source;
    const bytes = (batch?.bytes ?? 0) + request.bytes + LINE_BYTES;
    isFull = batch !== undefined && (bytes > limits.bytes || batch.requests >= Math.min(limits.requests, mostRequests));
    if (isFull) break;
    const fit = await reservations.reserve(request, backend, plan.price, unsent);
    if (fit === 'later') continue;
    if ('unaffordable' in fit) {
      store.write(settling(request.id, null, fit));
      continue;
    }

    if (!batch) {
      const of = { child: request.child, place: request.place };
      const empty = { id: null, requests: 0, finished: 0, sentAt: 0, bytes: 0, reserved: NOTHING };
      batch = { key: randomUUID(), run, backend, of, state: 'filling', ...empty };
      store.write(savingBatch(batch));
    }
    const { tokens, cost } = batch.reserved;
    const reserved = { tokens: tokens + fit.reserved.tokens, cost: cost + fit.reserved.cost };
    Object.assign(batch, { requests: batch.requests + 1, bytes, reserved });
    store.write(placing({ ...request, lowered: fit.lowered }, batch.key));
  }
  await store.commit();
  return { batch, isFull };
}
