import type { ChildSummary } from '../../contract/child.js';
import type { MarkedChild } from '../../contract/mark.js';
import { type StoredRun, StoreView, trueState } from '../../runtime/read/view.js';
import { head } from '../../util/text.js';
import {
  type ChildrenPage,
  type DiffPage,
  type HistoryPage,
  MAX_COUNTED,
  MAX_DIFF_CHARS,
  type RunsPage,
  type RunView,
} from './api.js';
import { notFound } from './http.js';

/** Everything that the dashboard shows. It reads the store, and loads no runtime and no agent. */
export class Views {
  private opened: StoreView | undefined;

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
    return { runs: await Promise.all(runs.map((run) => this.viewOf(store, run))), next };
  }

  async run(id: string): Promise<RunView | null> {
    const { store } = this;
    const run = store?.stored.run(id);
    return store && run ? this.viewOf(store, run) : null;
  }

  async children(id: string, after = 0, limit = 200): Promise<ChildrenPage> {
    const { store, cursor } = this;
    const run = await this.run(id);
    if (!store || !run) throw notFound(`run "${id}"`);
    const { children, next } = store.childrenPage(id, after, limit);
    return { run, children: await this.withTrueStates(children), next, cursor };
  }

  async changes(run: string | null, after: number, upTo: number): Promise<MarkedChild[]> {
    return this.store ? this.withTrueStates(this.store.changedChildren(run, after, upTo)) : [];
  }

  child(id: string): ChildSummary {
    const child = this.store?.stored.child(id);
    if (!child) throw notFound(`child "${id}"`);
    return child;
  }

  async history(id: string, from = 0, limit = 200): Promise<HistoryPage> {
    const child = this.child(id);
    await this.withTrueStates([child]);
    const events = this.store?.stored.history(id, from, from + limit + 1) ?? [];
    const next = events.splice(limit)[0]?.seq ?? null;
    // Asked after the log is read, so that no text is in both.
    const streaming = (next === null && child.state === 'running' && (await this.store?.streamedBy(child))) || '';
    return { child, events, next, streaming };
  }

  async diff(id: string): Promise<DiffPage> {
    this.child(id);
    const diff = await this.store?.diffOf(id);
    return { diff: diff ? head(diff, MAX_DIFF_CHARS) : null, isCut: (diff?.length ?? 0) > MAX_DIFF_CHARS };
  }

  async close(): Promise<void> {
    await this.opened?.close();
  }

  private async withTrueStates<Child extends ChildSummary>(children: Child[]): Promise<Child[]> {
    const { store } = this;
    const running = new Map<string, boolean>();
    for (const child of children) {
      if (!store || child.stopReason !== null) continue;
      if (!running.has(child.run)) running.set(child.run, await store.isAtWork(child.run));
      child.state = trueState(child.state, running.get(child.run) === true);
    }
    return children;
  }

  private async viewOf(store: StoreView, { id, createdAt, budget, concurrency }: StoredRun): Promise<RunView> {
    const count = store.countUpTo(id, MAX_COUNTED + 1);
    const label = store.firstTask(id)?.label ?? '';
    const { state, work } = await store.stateOf(id);
    return {
      id,
      createdAt,
      label,
      state,
      children: count > MAX_COUNTED ? null : count,
      budget,
      concurrency: concurrency ?? work?.concurrency ?? null,
      holdups: work?.holdups ?? [],
    };
  }
}
