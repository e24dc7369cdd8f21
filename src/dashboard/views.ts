import type { ChildSummary } from '../contract/child.js';
import type { MarkedChild } from '../contract/mark.js';
import { askOwner } from '../runtime/control/socket.js';
import {
  changedChildren,
  childrenPage,
  countUpTo,
  firstChild,
  latestCursor,
  runsPage,
  trueState,
} from '../store/overview.js';
import { isAlive } from '../store/owner.js';
import { readStore, type StoreReader } from '../store/reader.js';
import type { StoredRun } from '../store/records.js';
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
    this.opened ??= readStore(this.folder);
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

  /** A store that came from elsewhere could name any socket on this machine, so its runs have no owner. */
  private ownerOf(run: string): string | null {
    return this.store?.vouchedFor ? (this.store.run(run)?.owner ?? null) : null;
  }

  private async peek({ id, run }: ChildSummary): Promise<string> {
    const signal = AbortSignal.timeout(PEEK_TIMEOUT_MS);
    const answer = await askOwner<string>(this.ownerOf(run), { type: 'peek', id }, signal).catch(() => 'lost' as const);
    return typeof answer === 'object' ? answer.value : '';
  }

  private async withTrueStates<Child extends ChildSummary>(children: Child[]): Promise<Child[]> {
    const alive = new Map<string, boolean>();
    for (const child of children) {
      if (child.stopReason !== null) continue;
      if (!alive.has(child.run)) alive.set(child.run, await isAlive(this.ownerOf(child.run)));
      child.state = trueState(child.state, alive.get(child.run) === true);
    }
    return children;
  }

  private async viewOf(store: StoreReader, { id, createdAt, budget, status }: StoredRun): Promise<RunView> {
    const count = countUpTo(store, id, MAX_COUNTED + 1);
    const label = firstChild(store, id)?.label ?? '';
    const isOpen = store.hasOpenTurns(id);
    const isLive = isOpen && (await isAlive(this.ownerOf(id)));
    return {
      id,
      createdAt,
      label,
      state: isLive ? 'running' : status === 'killed' ? 'killed' : isOpen ? 'suspended' : 'ended',
      children: count > MAX_COUNTED ? null : count,
      budget,
    };
  }
}
