import { createHash } from 'node:crypto';
import type { ChildSummary } from '../contract/child.js';
import type { StoreError } from '../contract/errors.js';
import type { ChildEvent } from '../contract/log.js';
import type { Commits } from './commits.js';
import { prepareFolder, storeFile } from './folder.js';
import { StoreReader } from './reader.js';
import type { PackedEvent, RunRecord } from './records.js';
import { DROP_RUN } from './schema.js';

/** What a child's row is made from. It is read once per commit, however many events came before. */
export interface Row {
  summary: ChildSummary;
  root: string;
  open: boolean;
  /** The `seq` of its latest result. */
  resultSeq: number | null;
}

export interface Logged {
  readonly id: string;
  readonly runId: string;
  row(): Row;
}

export interface StoreOptions {
  folder: string;
  /** Whether someone chose the folder, which vouches for what is in it. */
  named: boolean;
  onFailure(error: StoreError): void;
}

/** The writing side. A write is queued at once, in order, and `flushed` says when it is durable. */
export class Store {
  readonly read: StoreReader;
  private readonly hashes = new WeakMap<object, { hash: string; run: string }>();

  constructor(
    private readonly commits: Commits,
    { folder, named, onFailure }: StoreOptions,
  ) {
    this.read = new StoreReader(prepareFolder(folder, named), folder);
    commits.open(storeFile(folder), onFailure);
  }

  get failure(): StoreError | undefined {
    return this.commits.failure;
  }

  append(child: Logged, seq: number, at: number, event: ChildEvent): void {
    this.commits.write('event', [child.id, seq, at, JSON.stringify(this.pack(child.runId, event))]);
    this.commits.writeLast(child.id, () => {
      const { summary, root, open, resultSeq } = child.row();
      const result = open || root !== child.id ? null : resultSeq;
      return ['child', [child.id, child.runId, root, summary.parentId, Number(open), result, JSON.stringify(summary)]];
    });
  }

  /** The owner counts only for a new run. */
  saveRun(run: RunRecord, owner: string): void {
    this.commits.write('run', [run.id, owner, JSON.stringify(run)]);
  }

  /** Does nothing if someone else has replaced `from` meanwhile. */
  replaceOwner(run: string, from: string | null, to: string | null): void {
    this.commits.write('owner', [to, run, from]);
  }

  /** Keeps `needed`, another run or a shared value, for as long as `run` is kept. */
  need(run: string, needed: string): void {
    this.commits.write('need', [run, needed]);
  }

  dropRun(run: string): void {
    for (const statement of DROP_RUN) this.commits.write(statement, [run]);
  }

  /** Says whether everything written so far is durable. It never rejects. */
  flushed(): Promise<boolean> {
    return this.commits.flushed();
  }

  /** As `flushed`, for callers that have someone to throw to. */
  async commit(): Promise<void> {
    if (!(await this.flushed())) throw this.failure;
  }

  /** Stops all writing, as a failed commit does. */
  fail(cause: string): void {
    this.commits.fail(cause);
  }

  private pack(run: string, event: ChildEvent): PackedEvent {
    switch (event.type) {
      case 'descriptor':
      case 'retry':
        return { ...event, descriptor: { ...event.descriptor, profile: this.share(run, event.descriptor.profile) } };
      case 'seed':
        return { ...event, messages: this.share(run, event.messages) };
      default:
        return event;
    }
  }

  private share(run: string, value: object): string {
    const known = this.hashes.get(value);
    if (known?.run === run) return known.hash;
    const json = JSON.stringify(value);
    const hash = createHash('sha256').update(json).digest('base64url').slice(0, 22);
    this.hashes.set(value, { hash, run });
    this.commits.write('shared', [hash, json]);
    this.need(run, hash);
    return hash;
  }
}
