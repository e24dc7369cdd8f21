import type { Descriptor } from '../../contract/child.js';
import { unknownChild } from '../../contract/errors.js';
import type { LoggedEvent } from '../../contract/log.js';
import type { TypedSchema } from '../../contract/tool.js';
import type { Amount } from '../../contract/usage.js';
import { accountOf } from '../child/budget.js';
import { Child, type ChildParts } from '../child/child.js';
import { chargeLostStep } from '../child/lost-step.js';
import { reusedResult } from '../child/results.js';
import type { RunState } from '../child/run-state.js';
import { type ChildStatus, isAtWork } from '../child/status.js';
import { initialStatus, replay } from '../child/transition.js';
import { Tree } from '../child/tree.js';
import type { ChildSpec } from '../plan/planner.js';

export interface LogReader {
  history(id: string, from?: number, to?: number): LoggedEvent[];
  events(id: string, to?: number): AsyncIterable<LoggedEvent> | Iterable<LoggedEvent>;
  /** The logs of the whole tree that a child is in, one after another, parents first. */
  tree(id: string): AsyncIterable<LoggedEvent> | Iterable<LoggedEvent>;
}

export interface TreeSource {
  logs(): LogReader;
  run(id: string): RunState;
  /** What the forks that programs made of a child have spent. They are in other trees, but under its caps. */
  spentByForks?(id: string): Amount;
  /** The zod schema of a task that was stored for later. */
  schemaOf?(task: Descriptor): TypedSchema | undefined;
}

/** The children that are in memory. All others are in the store, and come back from there on demand. */
export class Trees {
  /** Trees are read back one at a time, so that none comes into memory twice. */
  loading: Promise<void> = Promise.resolve();
  private readonly loaded = new Map<string, Child>();
  /** The zod schemas of unloaded children that may take more turns, since the store cannot keep those. */
  private readonly schemas = new Map<string, TypedSchema>();
  /** So that many forks of one parent read its log once. */
  private peeked: WeakRef<ChildStatus> | undefined;

  constructor(
    private readonly parts: ChildParts,
    private readonly source: TreeSource,
  ) {}

  get all(): Child[] {
    return [...this.loaded.values()];
  }

  get(id: string): Child | undefined {
    return this.loaded.get(id);
  }

  peek(id: string): ChildStatus {
    const last = this.peeked?.deref();
    const known = last?.descriptor.id === id ? last : undefined;
    const status = this.loaded.get(id)?.status ?? replay(this.source.logs().history(id, known?.seq), known);
    if (!status) throw unknownChild(id);
    this.peeked = new WeakRef(status);
    return status;
  }

  /** Runs `use` on a child of a run that we own, and keeps its tree in memory until that is done. */
  async with<T>(id: string, use: (child: Child) => T | Promise<T>): Promise<T> {
    let child = this.loaded.get(id);
    for (; !child; child = this.loaded.get(id)) {
      const loaded = this.loading.then(() => this.load(id));
      this.loading = loaded.catch(() => {});
      await loaded;
    }
    child.tree.hold();
    try {
      return await use(child);
    } finally {
      child.tree.release();
    }
  }

  /** Stores a new child with its task as its first turn. It stays in memory for as long as someone holds its tree. */
  create(spec: ChildSpec, run: RunState, parent: Child | undefined, id: string, index: number | null = null): Child {
    if (parent && spec.descriptor.origin === 'model') run.delegated++;
    const child = this.write(spec, run, parent, id, index);
    child.unstored = { reused: spec.answer?.reused, ...spec.unstored };
    child.account = accountOf(child);
    this.add(child);
    return child;
  }

  /** Stores a new child without keeping it, as a run's backlog. One whose answer is reused has ended, with no turn. */
  write(spec: ChildSpec, run: RunState, parent: Child | undefined, id: string, index: number | null): Child {
    const { store, redact, clock } = this.parts;
    const { profile, cwd, ...own } = spec.descriptor;
    const root = parent?.descriptor.root ?? id;
    const descriptor: Descriptor = { id, run: run.id, root, index, ...redact(own), cwd, profile };
    const tree = parent?.tree ?? new Tree(store, this.unload);
    const child = new Child(this.parts, run, tree, parent, initialStatus(descriptor, clock.now()));
    store.append(child, 0, child.status.at, { type: 'descriptor', descriptor });
    spec.answer?.save(id);
    const reused = spec.answer?.reused;
    if (reused) {
      child.record({ type: 'reused', content: spec.prompt });
      child.record({ type: 'result', result: reusedResult(reused.result, descriptor) });
    } else {
      if (spec.history?.length) child.record({ type: 'seed', messages: spec.history });
      if (spec.prompt.length > 0) child.record({ type: 'input', content: spec.prompt });
    }
    return child;
  }

  openAccounts(tree: Tree<Child>): void {
    for (const child of tree.members.values()) {
      const { tokens, cost } = child.descriptor.budget;
      child.account = accountOf(child, (tokens ?? cost) ? this.source.spentByForks?.(child.id) : undefined);
    }
  }

  private async load(id: string): Promise<void> {
    if (this.loaded.has(id)) return;
    const statuses: ChildStatus[] = [];
    for await (const event of this.source.logs().tree(id))
      statuses.push(replay([event], event.type === 'descriptor' ? undefined : statuses.pop()) as ChildStatus);
    if (statuses.length === 0) throw unknownChild(id);
    const tree = new Tree(this.parts.store, this.unload);
    for (const status of statuses) {
      const { run, parentSession } = status.descriptor;
      this.add(new Child(this.parts, this.source.run(run), tree, tree.members.get(parentSession ?? ''), status));
    }
    this.openAccounts(tree);
    for (const child of tree.members.values()) {
      child.unstored.typed = this.schemas.get(child.id) ?? this.source.schemaOf?.(child.descriptor);
      this.schemas.delete(child.id);
      // Nobody else runs a tree that we load, so a turn that is at work was cut off by a crash.
      const { at } = child.status;
      chargeLostStep(child, at);
      if (isAtWork(child.status)) child.record({ type: 'state', state: 'suspended' }, at);
    }
  }

  private add(child: Child): void {
    child.tree.members.set(child.id, child);
    this.loaded.set(child.id, child);
  }

  private readonly unload = ({ members }: Tree<Child>): void => {
    for (const [id, child] of members) {
      if (this.loaded.get(id) !== child) continue;
      this.loaded.delete(id);
      if (child.forkedFrom?.forks.delete(child)) child.forkedFrom.tree.release();
      if (child.unstored.typed && child.status.state !== 'ended') this.schemas.set(id, child.unstored.typed);
    }
  };
}
