import type { ChildSummary } from '../../contract/child.js';
import { stateOf, workOn } from '../../runtime/read/status.js';
import type { MarkedChild } from '../../store/mark.js';
import {
  changedChildren,
  childrenPage,
  countUpTo,
  firstChild,
  latestCursor,
  runsPage,
  trueState,
} from '../../store/overview.js';
import { askOwner } from '../../store/owner.js';
import { readStore, type StoreReader } from '../../store/reader.js';
import type { StoredRun } from '../../store/records.js';
import { type ChildrenPage, type HistoryPage, MAX_COUNTED, type RunsPage, type RunView } from './api.js';
import { notFound } from './http.js';

/** An owner that is busy or stopped must not hold up a transcript. */
const PEEK_TIMEOUT_MS = 1000;

/** Everything that the dashboard shows. It reads the store, and loads no runtime and no agent. */
export class Views {
  private opened: StoreReader | undefined;

  constructor(private readonly folder: string) {}

  /** The dashboard may be up before the first run is. */
  get store(): StoreReader | undefined {
    if (!this.opened || this.opened.isStale) this.opened = readStore(this.folder);
    return this.opened;
  }

  get cursor(): number {
    return this.store ? latestCursor(this.store) : 0;
  }

  async runs(before = Number.MAX_SAFE_INTEGER, limit = 20): Promise<RunsPage> {
    const { store } = this;
    if (!store) return { runs: [], next: null };
    const { runs, next } = runsPage(store, before, limit);
    return { runs: await Promise.all(runs.map((run) => this.viewOf(store, run))), next };
  }

  async run(id: string): Promise<RunView | null> {
    const { store } = this;
    const run = store?.run(id);
    return store && run ? this.viewOf(store, run) : null;
  }

  async children(id: string, after = 0, limit = 200): Promise<ChildrenPage> {
    const { store, cursor } = this;
    const run = await this.run(id);
    if (!store || !run) throw notFound(`run "${id}"`);
    const { children, next } = childrenPage(store, id, after, limit);
    return { run, children: await this.withTrueStates(children), next, cursor };
  }

  async changes(run: string | null, after: number, upTo: number): Promise<MarkedChild[]> {
    return this.store ? this.withTrueStates(changedChildren(this.store, run, after, upTo)) : [];
  }

  child(id: string): ChildSummary {
    const child = this.store?.child(id);
    if (!child) throw notFound(`child "${id}"`);
    return child;
  }

  async history(id: string, from = 0, limit = 200): Promise<HistoryPage> {
    const child = this.child(id);
    await this.withTrueStates([child]);
    const events = this.store?.history(id, from, from + limit + 1) ?? [];
    const next = events.splice(limit)[0]?.seq ?? null;
    // Asked after the log is read, so that no text is in both.
    const streaming = next === null && child.state === 'running' ? await this.peek(child) : '';
    return { child, events, next, streaming };
  }

  close(): void {
    this.opened?.close();
  }

  private async peek({ id, run }: ChildSummary): Promise<string> {
    const signal = AbortSignal.timeout(PEEK_TIMEOUT_MS);
    const answer = await askOwner<string>(this.store?.ownerOf(run) ?? null, { type: 'peek', id }, signal).catch(
      () => 'lost' as const,
    );
    return typeof answer === 'object' ? answer.value : '';
  }

  private async withTrueStates<Child extends ChildSummary>(children: Child[]): Promise<Child[]> {
    const { store } = this;
    const running = new Map<string, boolean>();
    for (const child of children) {
      if (!store || child.stopReason !== null) continue;
      if (!running.has(child.run)) running.set(child.run, (await workOn(store, child.run)) !== undefined);
      child.state = trueState(child.state, running.get(child.run) === true);
    }
    return children;
  }

  private async viewOf(store: StoreReader, { id, createdAt, budget, concurrency }: StoredRun): Promise<RunView> {
    const count = countUpTo(store, id, MAX_COUNTED + 1);
    const label = firstChild(store, id)?.label ?? '';
    const { state, work } = await stateOf(store, id);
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
