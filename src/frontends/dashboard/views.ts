import type { ChildSummary } from '../../contract/child.js';
import type { MarkedChild } from '../../contract/mark.js';
import type { SubagentResult } from '../../contract/result.js';
import { StoreView, trueState } from '../../runtime/read/view.js';
import { head } from '../../util/text.js';
import {
  type ChildrenPage,
  type DiffPage,
  type HistoryPage,
  MAX_DIFF_CHARS,
  type MergedPage,
  type RunDetails,
  type RunsPage,
} from './api.js';
import { notFound } from './http.js';
import { detailsOf, passOf, viewOf } from './runs.js';
import { Table } from './table/table.js';

/** A table that nobody has asked for in this time is dropped. */
const TABLE_KEPT_MS = 120_000;

/** Everything that the dashboard shows. It reads the store, and loads no runtime and no agent. */
export class Views {
  private opened: StoreView | undefined;
  private readonly tables = new Map<string, { table: Table; timer: NodeJS.Timeout }>();

  constructor(private readonly folder: string) {}

  /** The dashboard may be up before the first run is. */
  get store(): StoreView | undefined {
    if (!this.opened || this.opened.stored.isStale) this.opened = StoreView.open(this.folder);
    return this.opened;
  }

  get cursor(): number {
    return this.store?.cursor ?? 0;
  }

  async runs(before = Number.MAX_SAFE_INTEGER, limit = 20): Promise<RunsPage> {
    const { store } = this;
    if (!store) return { runs: [], next: null };
    const { runs, next } = store.runsPage(before, limit);
    return { runs: await Promise.all(runs.map((run) => viewOf(store, run))), next };
  }

  async run(id: string): Promise<RunDetails | null> {
    const { store } = this;
    const run = store?.stored.run(id);
    return store && run ? detailsOf(store, run) : null;
  }

  async children(id: string, after = 0, limit = 200): Promise<ChildrenPage> {
    const { store, cursor } = this;
    const run = await this.run(id);
    if (!store || !run) throw notFound(`run "${id}"`);
    const { children, next } = store.childrenPage(id, after, limit);
    return { run, children: await this.asShown(children), next, cursor };
  }

  async changes(run: string | null, after: number, upTo: number): Promise<MarkedChild[]> {
    return this.store ? this.asShown(this.store.changedChildren(run, after, upTo)) : [];
  }

  child(id: string): ChildSummary {
    const child = this.store?.stored.child(id);
    if (!child) throw notFound(`child "${id}"`);
    return child;
  }

  async history(id: string, from = 0, limit = 200): Promise<HistoryPage> {
    const child = this.child(id);
    await this.asShown([child]);
    const events = this.store?.stored.history(id, from, from + limit + 1) ?? [];
    const next = events.splice(limit)[0]?.seq ?? null;
    // Asked after the log is read, so that no text is in both.
    const streaming = (next === null && child.state === 'running' && (await this.store?.streamedBy(child))) || '';
    return { child, events, next, streaming };
  }

  /** Null until it has one. */
  result(id: string): SubagentResult | null {
    this.child(id);
    return this.store?.stored.history(id).findLast((event) => event.type === 'result')?.result ?? null;
  }

  async merged(run: string): Promise<MergedPage> {
    const landed = (await this.store?.mergedIn(run)) ?? [];
    const { merge, fix } = this.store?.stored.run(run) ?? {};
    // After a retry or a revision, what the run's merge said may no longer hold. What it said of a fix's pass does.
    const outdated = merge?.state === 'due' && !fix ? merge.options.into : undefined;
    return { landed, results: (this.store?.latestMerges(run) ?? []).filter(({ into }) => into !== outdated) };
  }

  table(run: string): Table {
    const { store, tables } = this;
    if (!store?.stored.run(run)) throw notFound(`run "${run}"`);
    const kept = tables.get(run);
    clearTimeout(kept?.timer);
    const table = kept?.table.store === store ? kept.table : new Table(store, run);
    tables.set(run, { table, timer: setTimeout(() => tables.delete(run), TABLE_KEPT_MS).unref() });
    return table;
  }

  async diff(id: string): Promise<DiffPage> {
    this.child(id);
    const diff = await this.store?.diffOf(id);
    return { diff: diff ? head(diff, MAX_DIFF_CHARS) : null, isCut: (diff?.length ?? 0) > MAX_DIFF_CHARS };
  }

  async close(): Promise<void> {
    await this.opened?.close();
  }

  /** With their true states, and with a fix's passes as phases. */
  private async asShown<Child extends ChildSummary>(children: Child[]): Promise<Child[]> {
    const { store } = this;
    if (!store) return children;
    const runs = new Map([...new Set(children.map(({ run }) => run))].map((id) => [id, store.stored.run(id)]));
    const running = new Map<string, boolean>();
    for (const child of children) {
      child.phase ??= passOf(child, runs.get(child.run));
      if (child.stopReason !== null) continue;
      if (!running.has(child.run)) running.set(child.run, await store.isAtWork(child.run));
      child.state = trueState(child.state, running.get(child.run) === true);
    }
    return children;
  }
}
