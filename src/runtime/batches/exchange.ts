import { type BatchApi, BatchError, mayPass, type Refusal, TOO_LARGE } from '../../contract/batch.js';
import {
  isInBatch,
  knownBatches,
  linesOf,
  type RequestOutcome,
  type StoredBatch,
  savingBatch,
  settling,
} from '../../store/batches.js';
import type { Store } from '../../store/store.js';
import type { Clock } from '../../util/clock.js';
import type { Redactor } from '../../util/text.js';
import type { Requests } from './requests.js';

/** A vendor may still be taking in a batch after its connection broke. It gets this long, and more for a large one. */
const INTAKE_MS = 5000;
const INTAKE_MS_PER_BYTE = 0.001;
const RESULTS_PER_COMMIT = 500;

const MISSING: RequestOutcome = {
  refusal: { status: 500, body: 'The batch ended with no result for the request.' },
  mayPass: true,
};

export interface ExchangeParts {
  store: Store;
  requests: Requests;
  clock: Clock;
  redact: Redactor;
}

/** Takes one batch to its vendor and back. Each step is stored before the next, so any process can take the next one. */
export class Exchange {
  /** Set if the vendor refused it for its size. Its requests then wait for another batch. */
  wasTooLarge = false;
  private absentSince: number | undefined;
  private isCancelled = false;

  constructor(
    readonly batch: StoredBatch,
    private readonly parts: ExchangeParts,
  ) {}

  async send(signal: AbortSignal): Promise<void> {
    const { store, clock } = this.parts;
    const api = await this.api();
    await this.save({ state: 'sending', sentAt: clock.now() });
    try {
      const id = await api.send(this.batch.key, linesOf(store.read, this.batch.key), signal);
      await this.save({ state: 'sent', id });
    } catch (error) {
      if (!(error instanceof BatchError && error.refusal)) throw error;
      const { status } = error.refusal;
      // These say nothing of its requests, which can be sent once the server or the key is mended.
      if (!mayPass(status) && ![401, 402, 403].includes(status)) return this.refused(error.refusal);
      await this.takeBack();
      throw error;
    }
  }

  /** Asks the vendor how it stands, and collects it if it has ended. `isWanted` is false once no child waits for it. */
  async look(isWanted: boolean, signal: AbortSignal): Promise<void> {
    if (this.batch.state === 'filling') return this.takeBack();
    if (this.batch.state === 'sending') await this.find(isWanted, signal);
    const { id } = this.batch;
    if (id === null) return;
    const api = await this.api();
    const { finished, hasEnded, refusal } = await api.progress(id, signal);
    if (refusal) return this.refused(refusal);
    if (hasEnded) return this.collect(id, finished, signal);
    if (finished !== this.batch.finished) await this.save({ finished });
    if (isWanted || this.isCancelled) return;
    // It is refused if it has ended meanwhile, or is being cancelled already.
    await api.cancel(id, signal).catch((error) => [400, 409].includes(error.refusal?.status) || Promise.reject(error));
    this.isCancelled = true;
  }

  private async find(isWanted: boolean, signal: AbortSignal): Promise<void> {
    const { store, clock } = this.parts;
    const { key, requests, sentAt, bytes } = this.batch;
    const holds = (id: string): boolean => isInBatch(store.read, key, id);
    const found = await (await this.api()).find(
      { key, requests, sentAt, others: knownBatches(store.read), holds },
      signal,
    );
    if (typeof found === 'object') return this.save({ state: 'sent', id: found.id });
    if (found === 'undecided' && !isWanted) {
      const message =
        "A batch of the same size is with the vendor, but it may be somebody else's, so it is left to end.";
      throw new BatchError(message, { status: 400, body: message });
    }
    if (found === 'undecided') return;
    this.absentSince ??= clock.monotonic();
    if (clock.monotonic() - this.absentSince >= INTAKE_MS + bytes * INTAKE_MS_PER_BYTE) await this.takeBack();
  }

  private async collect(id: string, finished: number, signal: AbortSignal): Promise<void> {
    const { store, redact } = this.parts;
    const { key } = this.batch;
    let count = 0;
    for await (const { id: request, ...outcome } of (await this.api()).results(id, signal)) {
      store.write(settling(request, key, redact(outcome)));
      if (++count % RESULTS_PER_COMMIT === 0) await store.commit();
    }
    signal.throwIfAborted();
    // A file that broke off between two lines looks whole, and the rest of it has been paid for.
    if (count < finished) throw new BatchError(`The results of ${id} broke off after ${count} of ${finished}.`);
    await this.end(MISSING);
  }

  private refused(refusal: Refusal): Promise<void> {
    this.wasTooLarge = refusal.status === TOO_LARGE && this.batch.requests > 1;
    return this.wasTooLarge ? this.takeBack() : this.end({ refusal, mayPass: refusal.status === TOO_LARGE });
  }

  /** Its requests were never run, so they wait for another batch. */
  private takeBack(): Promise<void> {
    this.parts.store.write(['emptyBatch', [this.batch.key]]);
    return this.save({ state: 'over' });
  }

  /** `rest` is the outcome of every request that has none. */
  private end(rest: RequestOutcome): Promise<void> {
    this.parts.store.write(['settleBatch', [JSON.stringify(rest), this.batch.key]]);
    return this.save({ state: 'over' });
  }

  private save(changes: Partial<StoredBatch>): Promise<void> {
    this.parts.store.write(savingBatch(Object.assign(this.batch, changes)));
    return this.parts.store.commit();
  }

  private api(): Promise<BatchApi> {
    return this.parts.requests.sourceOf(this.batch.of).api();
  }
}
