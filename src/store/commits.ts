import { statSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Worker } from 'node:worker_threads';
import { StoreError } from '../contract/errors.js';
import { type Deferred, deferred } from '../util/deferred.js';
import { messageOf } from '../util/errors.js';
import { linger } from '../util/linger.js';
import { type Presence, RENEW_MS } from './presence.js';
import type { Write } from './schema.js';
import { describeTrouble } from './trouble.js';

const LINGER_MS = 2;

const inodeOf = (file: string): bigint | undefined => statSync(file, { bigint: true, throwIfNoEntry: false })?.ino;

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
  private readonly exited: Promise<unknown>;
  private readonly inode: bigint | undefined;
  private readonly watch = setInterval(() => this.mayWrite(), RENEW_MS).unref();
  private closed = false;
  private isBusy = false;
  private filling: Batch | undefined;
  private committing: Batch | undefined;

  constructor(
    private readonly thread: Worker,
    private readonly file: string,
    private readonly presence: Presence,
    private readonly onFailure: (error: StoreError) => void,
    private readonly inFlight = (): number => 0,
  ) {
    this.inode = inodeOf(file);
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
    clearInterval(this.watch);
    this.presence.end();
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
    linger(this.inFlight(), () => this.commit(), this.isBusy ? LINGER_MS : 0);
  }

  private commit(): void {
    const batch = this.filling;
    if (!batch || !this.mayWrite()) return;
    this.filling = undefined;
    this.committing = batch;
    for (const write of batch.last.values()) batch.writes.push(write());
    this.thread.ref();
    // A batch that has waited is in V8's old space, where it would keep its writes until the next full collection.
    this.thread.postMessage(batch.writes.splice(0));
  }

  private committed(): void {
    this.isBusy = (this.committing?.last.size ?? 0) > 1;
    this.committing?.done.resolve(true);
    this.committing = undefined;
    if (this.filling) this.schedule();
    else this.thread.unref();
  }

  fail(cause: string): void {
    if (!this.mayWrite()) return;
    this.stop(
      `${describeTrouble(dirname(this.file), cause, 'check the free disk space')}. ` +
        'What was stored earlier is safe, so you can then try again or resume',
    );
  }

  /** SQLite would go on writing to a file that has been deleted, where nobody could read what was paid for. */
  private mayWrite(): boolean {
    if (this.failure) return false;
    try {
      if (inodeOf(this.file) !== this.inode) this.stop('it was deleted, moved or replaced, so all work has stopped');
      else if (!this.presence.renew())
        this.stop('files in its folder were deleted, or another machine has begun to use it, so all work has stopped');
    } catch (error) {
      this.stop(`${messageOf(error)}, so all work has stopped`);
    }
    return !this.failure;
  }

  private stop(why: string): void {
    this.failure = new StoreError(`Cannot go on with the store ${this.file}: ${why}.`);
    this.thread.unref();
    this.onFailure(this.failure);
    for (const batch of [this.committing, this.filling]) batch?.done.resolve(false);
    this.committing = this.filling = undefined;
  }
}
