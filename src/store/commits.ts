import { createRequire } from 'node:module';
import { Worker } from 'node:worker_threads';
import { type Deferred, deferred } from '../contract/deferred.js';
import { StoreError } from '../contract/errors.js';
import type { Write } from './schema.js';

const LINGER_MS = 2;

class Batch {
  readonly writes: Write[] = [];
  /** Writes that are made once per batch, from the latest state, after the others. */
  readonly last = new Map<string, () => Write>();
  readonly done: Deferred<boolean> = deferred();
}

/** Group commit: whatever is written while one transaction is on its way to the disk makes up the next. */
export class Commits {
  /** After one failed commit nothing more is written, since later events would depend on the lost ones. */
  failure: StoreError | undefined;
  private readonly thread: Worker;
  private readonly exited: Promise<unknown>;
  private closed = false;
  private isBusy = false;
  private filling: Batch | undefined;
  private committing: Batch | undefined;

  constructor(
    private readonly file: string,
    private readonly onFailure: (error: StoreError) => void,
  ) {
    const entry = createRequire(import.meta.url).resolve('#built/src/store/writer');
    this.thread = new Worker(entry, { execArgv: [], workerData: file });
    this.thread.on('message', (error: string | null) => (error === null ? this.committed() : this.fail(error)));
    this.thread.on('error', (error) => this.fail(error.message));
    this.exited = new Promise((resolve) => this.thread.once('exit', resolve));
    this.thread.unref();
  }

  /** All writes of one tick share a transaction. */
  write(...write: Write): void {
    this.batch().writes.push(write);
  }

  writeLast(key: string, write: () => Write): void {
    this.batch().last.set(key, write);
  }

  flushed(): Promise<boolean> {
    if (this.failure) return Promise.resolve(false);
    return (this.filling ?? this.committing)?.done.promise ?? Promise.resolve(true);
  }

  async close(): Promise<void> {
    await this.flushed();
    this.closed = true;
    this.thread.ref();
    this.thread.postMessage(null);
    await this.exited;
  }

  private batch(): Batch {
    if (this.failure || this.closed) return new Batch();
    if (!this.filling) {
      this.filling = new Batch();
      if (!this.committing) this.schedule();
    }
    return this.filling;
  }

  /** A commit costs the same for one child as for twenty, so while several are at work it waits a moment for more. */
  private schedule(): void {
    if (this.isBusy) setTimeout(() => this.commit(), LINGER_MS);
    else setImmediate(() => this.commit());
  }

  private commit(): void {
    const batch = this.filling;
    if (!batch) return;
    this.filling = undefined;
    this.committing = batch;
    for (const write of batch.last.values()) batch.writes.push(write());
    this.thread.ref();
    this.thread.postMessage(batch.writes);
  }

  private committed(): void {
    this.isBusy = (this.committing?.last.size ?? 0) > 1;
    this.committing?.done.resolve(true);
    this.committing = undefined;
    if (this.filling) this.schedule();
    else this.thread.unref();
  }

  fail(cause: string): void {
    if (this.failure) return;
    this.failure = new StoreError(
      `Cannot go on with the store ${this.file}: ${cause}. What was stored earlier is safe; ` +
        'free some disk space or fix the cause, and then try again or resume.',
    );
    this.thread.unref();
    this.onFailure(this.failure);
    for (const batch of [this.committing, this.filling]) batch?.done.resolve(false);
    this.committing = this.filling = undefined;
  }
}
