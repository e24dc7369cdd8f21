import { createHash } from 'node:crypto';
import type { ChildSummary } from '../contract/child.js';
import { StoreError } from '../contract/errors.js';
import type { ChildEvent } from '../contract/log.js';
import type { Usage } from '../contract/usage.js';
import type { Answer } from './answers.js';
import { Commits } from './commits.js';
import { prepareFolder, storeFile } from './folder.js';
import type { StoredMerge } from './merges.js';
import { readStore, StoreReader } from './reader.js';
import type { PackedEvent, RunChanges, RunRecord } from './records.js';
import { DROP_RUN, type Write } from './schema.js';
import { whyUnwritable } from './trouble.js';
import type { WriterThread } from './writer-thread.js';

/** What a child's row is made from. It is read once per commit, however many events came before. */
export interface Row {
  summary: ChildSummary;
  root: string;
  open: boolean;
  resultSeq: number | null;
}

interface Logged {
  readonly id: string;
  readonly run: { id: string };
  row(): Row;
}

export interface StoreOptions {
  folder: string;
  named: boolean;
  writer: WriterThread;
  /** May throw to keep the store from opening. */
  beforeOpening(): void;
  onFailure(error: StoreError): void;
  /** How many children are at work. */
  inFlight?(): number;
}

/** The writing side. A write is queued at once, in order, and `flushed` says when it is durable. */
export class Store {
  private opened: { reader: StoreReader; commits: Commits } | undefined;
  /** For a folder that cannot be written. */
  private readOnly: StoreReader | undefined;
  private hashes = new WeakMap<object, { hash: string; run: string }>();

  constructor(private readonly options: StoreOptions) {}

  get read(): StoreReader {
    const { folder } = this.options;
    if (this.opened) return this.opened.reader;
    if (this.readOnly && whyUnwritable(folder)) return this.readOnly;
    try {
      return this.open().reader;
    } catch (error) {
      this.readOnly = error instanceof StoreError && whyUnwritable(folder) ? readStore(folder) : undefined;
      if (!this.readOnly) throw error;
      return this.readOnly;
    }
  }

  /** Throws if it cannot be written. */
  get writableFolder(): string {
    return this.open().reader.folder;
  }

  get failure(): StoreError | undefined {
    return this.opened?.commits.failure;
  }

  private get commits(): Commits {
    return this.open().commits;
  }

  append(child: Logged, seq: number, at: number, event: ChildEvent): void {
    this.commits.write('event', [child.id, seq, at, JSON.stringify(this.pack(child.run.id, event))]);
    this.commits.writeLast(child.id, () => {
      const { summary, root, open, resultSeq } = child.row();
      const result = open || root !== child.id ? null : resultSeq;
      return ['child', [child.id, child.run.id, root, summary.parentId, Number(open), result, JSON.stringify(summary)]];
    });
  }

  /** The owner counts only for a new run. */
  saveRun(run: RunRecord, owner: string): void {
    this.commits.write('run', [run.id, owner, JSON.stringify(run)]);
  }

  /** Changes a run without taking it. Does nothing if someone has replaced `deadOwner` meanwhile. */
  changeOwnerlessRun(run: string, deadOwner: string | null, changes: RunChanges): void {
    // The changes are merged into the record, where only a null takes a field out.
    const budget = changes.budget && { tokens: null, cost: null, ...changes.budget };
    this.commits.write('ownerlessRun', [JSON.stringify({ ...changes, budget }), run, deadOwner]);
  }

  /** Does nothing if someone else has replaced `from` meanwhile. */
  replaceOwner(run: string, from: string | null, to: string | null): void {
    this.commits.write('owner', [to, run, from]);
  }

  /** Keeps `needed`, another run or a shared value, for as long as `run` is kept. */
  need(run: string, needed: string): void {
    this.commits.write('need', [run, needed]);
  }

  /** A task that reuses an answer takes over what is known of it, so that it needs nothing of the earlier run. */
  saveAnswer(task: string, name: string, key: string, reused: Answer | undefined): void {
    const known = reused ? [reused.sources, reused.setup, JSON.stringify(reused.usage)] : ['', null, null];
    this.commits.write('answer', [task, name, key, ...known]);
  }

  addSource(task: string, source: object): void {
    this.commits.write('source', [`${JSON.stringify(source)}\n`, task]);
  }

  /** Replaces all of its key but the count of identical tasks. */
  rekeyAnswer(task: string, content: string): void {
    this.commits.write('rekey', [content, task]);
  }

  completeAnswer(task: string, setup: string, usage: Usage): void {
    this.commits.write('completed', [setup, JSON.stringify(usage), task]);
  }

  /** It becomes the latest with its key, and cannot be reused until it completes again. */
  reopenAnswer(task: string): void {
    this.commits.write('reopen', [task]);
  }

  saveMerge(run: string, target: string, { result, tries }: StoredMerge): void {
    this.commits.write('merge', [run, target, result.id, tries, JSON.stringify(result)]);
  }

  /** For writes that are made beside their queries, such as those of `questions.ts`. */
  write(...writes: Write[]): void {
    for (const write of writes) this.commits.write(...write);
  }

  dropRun(run: string): void {
    for (const statement of DROP_RUN) this.commits.write(statement, [run]);
  }

  /** For when another process is deleting runs. It resolves once that has committed, since it holds the write lock. */
  afterDeletion(): Promise<unknown> {
    this.hashes = new WeakMap();
    this.commits.write('nothing', []);
    return this.flushed();
  }

  /** Says whether everything written so far is durable. It never rejects. */
  flushed(): Promise<boolean> {
    return this.opened?.commits.flushed() ?? Promise.resolve(true);
  }

  /** As `flushed`, for callers that have someone to throw to. */
  async commit(): Promise<void> {
    if (!(await this.flushed())) throw this.failure;
  }

  /** Stops all writing, as a failed commit does. */
  fail(cause: string): void {
    this.commits.fail(cause);
  }

  async close(): Promise<void> {
    await (this.opened?.commits.close() ?? this.options.writer.discard());
    this.opened?.reader.close();
    this.readOnly?.close();
  }

  /** On first use, so that checking tasks leaves nothing on disk. */
  private open(): NonNullable<Store['opened']> {
    if (this.opened) return this.opened;
    const { folder, named, writer, beforeOpening, onFailure, inFlight } = this.options;
    beforeOpening();
    const thread = writer.start();
    try {
      const { db, presence } = prepareFolder(folder, named);
      const commits = new Commits(thread, storeFile(folder), presence, onFailure, inFlight);
      this.opened = { reader: new StoreReader(db, folder), commits };
      return this.opened;
    } catch (error) {
      void writer.discard();
      throw error;
    }
  }

  private pack(run: string, event: ChildEvent): PackedEvent {
    switch (event.type) {
      case 'descriptor':
      case 'retry':
        return { ...event, descriptor: { ...event.descriptor, profile: this.share(run, event.descriptor.profile) } };
      case 'input':
      case 'reused':
        return {
          ...event,
          content: event.content.map((block) => (block.type === 'text' ? block : this.share(run, block))),
        };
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
