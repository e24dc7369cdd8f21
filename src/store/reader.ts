import { existsSync } from 'node:fs';
import { setImmediate as nextTick } from 'node:timers/promises';
import type { ChildSummary, Profile } from '../contract/child.js';
import type { ChildEvent, LoggedEvent } from '../contract/log.js';
import type { InputBlock, Message } from '../contract/message.js';
import type { SubagentResult } from '../contract/result.js';
import { WeakCache } from '../util/weak-cache.js';
import { type Connection, connect, connectToSnapshot, type Database, type Statement } from './database.js';
import { isVouchedFor, storeFile } from './folder.js';
import { refuseOtherMachines } from './presence.js';
import type { PackedEvent, StoredRun } from './records.js';
import { whyUnwritable } from './trouble.js';

type Parameter = string | number | null;
type EventRow = [seq: number, at: number, data: string];

const PAGE = 500;
const EVENTS_PER_TICK = 64;
const MAX_CACHED_PROFILES = 256;
const LATEST_PROFILE = `(SELECT data ->> '$.descriptor.profile' FROM events
  WHERE child = c.id AND data ->> 'type' IN ('descriptor', 'retry') ORDER BY seq DESC LIMIT 1)`;

/** Opens a state folder for reading, while others write to it. Gives nothing if no run was ever stored there. */
export function readStore(folder: string): StoreReader | undefined {
  if (!existsSync(storeFile(folder))) return undefined;
  refuseOtherMachines(folder);
  try {
    return readerOn(connect(storeFile(folder)), folder, false);
  } catch (error) {
    if (!whyUnwritable(folder)) throw error;
    return readerOn(connectToSnapshot(storeFile(folder)), folder, true);
  }
}

function readerOn({ db, version }: Connection, folder: string, isSnapshot: boolean): StoreReader | undefined {
  if (version > 0) return new StoreReader(db, folder, isSnapshot);
  db.close();
  return undefined;
}

/**
 * The reading side. A child's state is as its owner last wrote it: if that owner is not at work on the run, then
 * `queued`, `running` and `waiting` all mean `suspended`.
 */
export class StoreReader {
  private readonly statements = new Map<string, Statement>();
  private readonly seeds = new WeakCache<Message[]>();
  private readonly media = new WeakCache<InputBlock>();
  private readonly profiles = new Map<string, Profile>();

  constructor(
    private readonly db: Database,
    readonly folder: string,
    private readonly isSnapshot = false,
  ) {}

  /** True once a folder that was full or read-only can be written again. This reader would not see those writes. */
  get isStale(): boolean {
    return this.isSnapshot && !whyUnwritable(this.folder);
  }

  /** False for a store that was copied or checked out here: read it, but run nothing that it names. */
  get vouchedFor(): boolean {
    return isVouchedFor(this.db, this.folder);
  }

  /** Newest first. */
  runs(limit = -1): StoredRun[] {
    return this.rows<[string | null, string]>('SELECT owner, data FROM runs ORDER BY rowid DESC LIMIT ?', limit).map(
      toRun,
    );
  }

  run(id: string): StoredRun | undefined {
    return this.rows<[string | null, string]>('SELECT owner, data FROM runs WHERE id = ?', id).map(toRun)[0];
  }

  /** By its id, or else the latest that has this name. */
  findRun(idOrName: string): StoredRun | undefined {
    const sql = `SELECT owner, data FROM runs WHERE data ->> '$.naming.name' = ? AND data ->> 'status' <> 'loading'
      ORDER BY rowid DESC LIMIT 1`;
    return this.run(idOrName) ?? this.rows<[string | null, string]>(sql, idOrName).map(toRun)[0];
  }

  /** The latest run whose tasks have all been stored. */
  latestRun(): StoredRun | undefined {
    const sql = "SELECT owner, data FROM runs WHERE data ->> 'status' <> 'loading' ORDER BY rowid DESC LIMIT 1";
    return this.rows<[string | null, string]>(sql).map(toRun)[0];
  }

  /** A store that came from elsewhere could name any socket on this machine, so its runs have no owner. */
  ownerOf(run: string): string | null {
    return this.vouchedFor ? (this.run(run)?.owner ?? null) : null;
  }

  /** How many top-level tasks a run has, and how many children of any depth have an open turn. A client does not count as a task. */
  counts(run: string): { tasks: number; open: number } {
    const sql = `SELECT total(root = id AND NOT (id = run || '-0' AND data ->> 'mode' = 'client')), total(open)
      FROM children WHERE run = ?`;
    const [[tasks, open] = [0, 0]] = this.rows<[number, number]>(sql, run);
    return { tasks, open };
  }

  child(id: string): ChildSummary | undefined {
    return this.values<ChildSummary>('SELECT data FROM children WHERE id = ?', id)[0];
  }

  *tasks(run: string): Generator<ChildSummary> {
    const sql = 'SELECT n, data FROM children WHERE run = ? AND root = id AND n > ? ORDER BY n LIMIT ?';
    for (const [, data] of this.pages<[number, string]>(sql, run, 0)) yield JSON.parse(data);
  }

  /** The latest clients with this label that started a child, newest first. A client is its run's first child. */
  clients(label: string, limit: number): { id: string; owner: string | null }[] {
    const sql = `SELECT c.id, r.owner FROM runs r CROSS JOIN children c ON c.id = r.id || '-0'
      WHERE c.data ->> 'mode' = 'client' AND c.data ->> 'label' = ? AND EXISTS (SELECT 1 FROM children WHERE parent = c.id)
      ORDER BY r.rowid DESC LIMIT ?`;
    return this.rows<[string, string | null]>(sql, label, limit).map(([id, owner]) => ({ id, owner }));
  }

  childrenOf(id: string): ChildSummary[] {
    return this.values('SELECT data FROM children WHERE parent = ? ORDER BY n', id);
  }

  descendantsOf(id: string): ChildSummary[] {
    return this.childrenOf(id).flatMap((child) => [child, ...this.descendantsOf(child.id)]);
  }

  /** The top-level task above each child of a run whose turn could go on now, so one may come up more than once. */
  *openRoots(run: string, from = 0): Generator<{ row: number; root: string }> {
    const sql = `SELECT n, root FROM children INDEXED BY children_open WHERE run = ?1 AND open AND n > ?2
      AND (data ->> 'state' <> 'awaiting' OR (SELECT data ->> 'status' FROM runs WHERE id = ?1) = 'killed') ORDER BY n LIMIT ?3`;
    for (const [row, root] of this.pages<[number, string]>(sql, run, from - 1)) yield { row, root };
  }

  /** A run's top-level tasks that have not ended, with those that wait for a person or a batch. */
  unendedTasks(run: string): string[] {
    const sql = 'SELECT id FROM children INDEXED BY children_open WHERE run = ? AND open AND root = id';
    return this.rows<[string]>(sql, run).flat();
  }

  nextProviders(run: string): string[] {
    const sql = `SELECT DISTINCT data ->> 'provider' FROM (
      SELECT data FROM children INDEXED BY children_open WHERE run = ? AND open AND root = id LIMIT ?)`;
    return this.rows<[string]>(sql, run, PAGE).flat();
  }

  /** The profiles that a run's unfinished children have now. */
  openProfiles(run: string): Profile[] {
    const sql = `SELECT DISTINCT ${LATEST_PROFILE} FROM children c INDEXED BY children_open WHERE run = ? AND open`;
    return this.rows<[string]>(sql, run).map(([hash]) => this.profile(hash));
  }

  /** Where a run's unfinished children are on their routes, unless a worker started them. Those that are alike come up once. */
  openRoutes(run: string): { profile: Profile; at: number; hasStarted: boolean }[] {
    const sql = `SELECT DISTINCT ${LATEST_PROFILE}, data ->> 'provider', data ->> 'model', data ->> 'startedAt' IS NOT NULL
      FROM children c INDEXED BY children_open WHERE run = ? AND open
      AND (root = id OR (SELECT data ->> '$.descriptor.remote' FROM events WHERE child = c.id AND seq = 0) IS NULL)`;
    return this.rows<[string, string, string | null, number]>(sql, run).map(([hash, name, model, started]) => {
      const profile = this.profile(hash);
      const at = profile.route.findIndex(({ provider, plan }) => provider === name && (plan.model ?? null) === model);
      return { profile, at: Math.max(0, at), hasStarted: started === 1 };
    });
  }

  profileOf(id: string): Profile | undefined {
    const sql = `SELECT ${LATEST_PROFILE} FROM children c WHERE id = ?`;
    return this.rows<[string]>(sql, id).map(([hash]) => this.profile(hash))[0];
  }

  hasOpenTurns(run: string): boolean {
    return this.rows('SELECT 1 FROM children INDEXED BY children_open WHERE run = ? AND open LIMIT 1', run).length > 0;
  }

  /** The latest result of each top-level task, in the order that they came. Pass a `cursor` back to get later ones. */
  *results(run: string, after = 0): Generator<{ cursor: number; row: number; result: SubagentResult }> {
    const sql = `SELECT e.id, c.n, e.data FROM children c JOIN events e ON e.id = c.result
      WHERE c.run = ? AND c.result > ? ORDER BY c.result LIMIT ?`;
    for (const [cursor, row, data] of this.pages<[number, number, string]>(sql, run, after)) {
      yield { cursor, row, result: JSON.parse(data).result };
    }
  }

  /** The same, in the tasks' order. */
  *resultsInOrder(run: string): Generator<SubagentResult> {
    const sql = "SELECT result FROM children WHERE run = ? AND result IS NOT NULL ORDER BY data ->> 'index', n";
    const events = this.rows<[number]>(sql, run).flat();
    const page = 'SELECT e.data FROM json_each(?) asked CROSS JOIN events e ON e.id = asked.value ORDER BY asked.key';
    for (let at = 0; at < events.length; at += PAGE)
      for (const { result } of this.values<{ result: SubagentResult }>(
        page,
        JSON.stringify(events.slice(at, at + PAGE)),
      ))
        yield result;
  }

  history(id: string, from = 0, to = Number.MAX_SAFE_INTEGER): LoggedEvent[] {
    const sql = 'SELECT seq, at, data FROM events WHERE child = ? AND seq >= ? AND seq < ? ORDER BY seq';
    return this.rows<EventRow>(sql, id, from, to).map((row) => this.toEvent(row));
  }

  /** As `history` from the start, but a long log does not hold up the event loop. */
  async *events(id: string, to = Number.MAX_SAFE_INTEGER): AsyncGenerator<LoggedEvent> {
    for (let from = 0; ; from += EVENTS_PER_TICK) {
      const page = this.history(id, from, Math.min(from + EVENTS_PER_TICK, to));
      yield* page;
      if (page.length < EVENTS_PER_TICK) return;
      await nextTick();
    }
  }

  /** The same for the whole tree that a child is in: one log after another, parents first. */
  async *tree(id: string): AsyncGenerator<LoggedEvent> {
    const sql = `SELECT e.seq, e.at, e.data, c.n FROM children c CROSS JOIN events e ON e.child = c.id
      WHERE c.root = (SELECT root FROM children WHERE id = ?1) AND c.n >= ?2 AND e.seq > iif(c.n = ?2, ?3, -1)
      ORDER BY c.n, e.seq LIMIT ${EVENTS_PER_TICK}`;
    for (let [child, seq] = [0, -1]; ; await nextTick()) {
      const page = this.rows<[...EventRow, number]>(sql, id, child, seq);
      for (const row of page) yield this.toEvent(row);
      const last = page[EVENTS_PER_TICK - 1];
      if (!last) return;
      [seq, , , child] = last;
    }
  }

  /** A store of an older format can be read and collected without being migrated. */
  hasTable(name: 'answers' | 'merges' | 'questions' | 'batches'): boolean {
    return this.rows('SELECT 1 FROM sqlite_schema WHERE name = ?', name).length > 0;
  }

  /** All that `read` reads is of one moment, while others write. */
  atOnce<T>(read: () => T): T {
    this.db.exec('BEGIN');
    try {
      return read();
    } finally {
      if (this.db.inTransaction) this.db.exec('COMMIT');
    }
  }

  close(): void {
    this.statements.clear();
    this.db.close();
  }

  private toEvent([seq, at, data]: [...EventRow, ...unknown[]]): LoggedEvent {
    return Object.assign(this.unpack(JSON.parse(data)), { seq, at });
  }

  private unpack(event: PackedEvent): ChildEvent {
    switch (event.type) {
      case 'descriptor':
      case 'retry':
        return { ...event, descriptor: { ...event.descriptor, profile: this.profile(event.descriptor.profile) } };
      case 'input':
      case 'reused': {
        const unpacked = (hash: string): InputBlock => this.media.get(hash, () => this.shared<InputBlock>(hash));
        return {
          ...event,
          content: event.content.map((block) => (typeof block === 'string' ? unpacked(block) : block)),
        };
      }
      case 'seed':
        return { ...event, messages: this.seeds.get(event.messages, () => this.shared<Message[]>(event.messages)) };
      default:
        return event;
    }
  }

  /** Children with equal profiles get the same object, so that what is derived from one is derived once. */
  private profile(hash: string): Profile {
    const profile = this.profiles.get(hash) ?? this.shared<Profile>(hash);
    if (this.profiles.size >= MAX_CACHED_PROFILES) this.profiles.clear();
    this.profiles.set(hash, profile);
    return profile;
  }

  private shared<T>(hash: string): T {
    return this.values<T>('SELECT data FROM shared WHERE hash = ?', hash)[0] as T;
  }

  /** For a query whose first column is its cursor. No statement stays open between pages to hold up checkpoints. */
  *pages<Row extends [number, ...unknown[]]>(sql: string, key: string, after: number): Generator<Row> {
    for (let cursor = after; ; ) {
      const page = this.rows<Row>(sql, key, cursor, PAGE);
      yield* page;
      const last = page[PAGE - 1];
      if (!last) return;
      cursor = last[0];
    }
  }

  private values<T>(sql: string, ...parameters: Parameter[]): T[] {
    return this.rows<[string]>(sql, ...parameters).map(([data]) => JSON.parse(data));
  }

  /** For queries that live beside their use, such as those of `overview.ts`. */
  rows<Row>(sql: string, ...parameters: Parameter[]): Row[] {
    const statement = this.statements.get(sql) ?? this.db.prepare(sql).raw();
    this.statements.set(sql, statement);
    return statement.all(parameters) as Row[];
  }
}

const toRun = ([owner, data]: [string | null, string]): StoredRun => ({ ...JSON.parse(data), owner });
