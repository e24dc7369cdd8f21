import type { Descriptor } from '../../contract/child.js';
import { invalid } from '../../contract/errors.js';
import type { ChildEvent } from '../../contract/log.js';
import type { TypedSchema } from '../../contract/tool.js';
import { Child } from '../child/child.js';
import type { Life } from '../child/status.js';
import { born, replay, transition } from '../child/transition.js';
import type { Keeper } from '../engine.js';
import type { Blueprint } from '../plan/planner.js';
import type { RunState } from '../run/runs.js';

/** A top-level task and its descendants, which are loaded and unloaded together. */
export class Tree {
  readonly members: Child[] = [];
  /** For the tree of a fork that a program made: see `Forks.join`. */
  joined: Promise<void> | undefined;
  private holds = 0;
  private releases = 0;

  constructor(
    private readonly flushed: () => Promise<boolean>,
    private readonly unload: (tree: Tree) => void,
  ) {}

  hold(): void {
    this.holds++;
  }

  /** A tree that nobody holds leaves memory, but only once the store has all of it. */
  release(): void {
    if (--this.holds > 0) return;
    const release = ++this.releases;
    void Promise.resolve()
      .then(this.flushed)
      .then(() => this.holds === 0 && this.releases === release && this.unload(this));
  }
}

export const unknownChild = (id: string): Error => invalid(`There is no child or run with the id "${id}".`);

/** The children that are in memory. All others are in the store, and come back from there on demand. */
export class Trees {
  /** Trees are read back one at a time, so that none comes into memory twice. */
  loading: Promise<void> = Promise.resolve();
  private readonly loaded = new Map<string, Child>();
  /** The zod schemas of unloaded children that may take more turns, since the store cannot keep those. */
  private readonly schemas = new Map<string, TypedSchema>();
  /** So that many forks of one parent read its log once. */
  private peeked: WeakRef<Life> | undefined;

  constructor(private readonly supervisor: Keeper) {}

  get all(): Iterable<Child> {
    return this.loaded.values();
  }

  /** Only if it is in memory. */
  get(id: string): Child | undefined {
    return this.loaded.get(id);
  }

  /** Any child's state, whoever owns it. */
  peek(id: string): Life {
    const last = this.peeked?.deref();
    const known = last?.descriptor.id === id ? last : undefined;
    const life = this.loaded.get(id)?.life ?? replay(this.supervisor.store.read.history(id, known?.seq), known);
    if (!life) throw unknownChild(id);
    this.peeked = new WeakRef(life);
    return life;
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
  create(blueprint: Blueprint, run: RunState, parent: Child | undefined, id: string, index: number | null): Child {
    const child = this.write(blueprint, run, parent, id, index);
    child.providers = child.descriptor.profile.route.map(({ provider }) => this.supervisor.registry.get(provider));
    child.typed = blueprint.typed;
    child.signal = blueprint.signal;
    this.add(child);
    child.openAccount(true);
    return child;
  }

  /** Stores a new child without keeping it, as a run's backlog. */
  write(blueprint: Blueprint, run: RunState, parent: Child | undefined, id: string, index: number | null): Child {
    const { store, redact } = this.supervisor;
    const { profile, cwd, ...own } = blueprint.descriptor;
    const root = parent?.descriptor.root ?? id;
    const descriptor: Descriptor = { id, run: run.id, root, index, ...redact(own), cwd, profile };
    const child = new Child(this.supervisor, run, parent?.tree ?? this.newTree(), parent, born(descriptor, Date.now()));
    store.append(child, 0, child.life.at, { type: 'descriptor', descriptor });
    const events: ChildEvent[] = [];
    if (blueprint.history?.length) events.push({ type: 'seed', messages: blueprint.history });
    if (blueprint.prompt.length > 0) events.push({ type: 'input', content: blueprint.prompt });
    for (const event of events) child.record(event);
    return child;
  }

  /** Stores a child that was started on another machine. Its other events follow. */
  mirror(descriptor: Descriptor, parent: Child): Child {
    const { id, run, root, index, ...rest } = descriptor;
    const child = this.write({ descriptor: rest, prompt: [] }, parent.run, parent, id, null);
    this.add(child);
    child.openAccount(true);
    return child;
  }

  private async load(id: string): Promise<void> {
    if (this.loaded.has(id)) return;
    const lives: Life[] = [];
    for await (const event of this.supervisor.store.read.tree(id)) {
      if (event.type === 'descriptor') lives.push(born(event.descriptor, event.at));
      else lives.push(transition(lives.pop() as Life, event, event.at));
    }
    if (lives.length === 0) throw unknownChild(id);
    const tree = this.newTree();
    for (const life of lives) {
      const { run, root, parentSession } = life.descriptor;
      const parent = life.descriptor.id === root ? undefined : this.loaded.get(parentSession ?? '');
      this.add(new Child(this.supervisor, this.supervisor.runs.get(run), tree, parent, life));
    }
    for (const child of tree.members) {
      child.typed = this.schemas.get(child.id);
      this.schemas.delete(child.id);
      child.openAccount();
      const { state, at } = child.life;
      child.chargeLostStep(at);
      if (state === 'running' || state === 'waiting') child.record({ type: 'state', state: 'suspended' }, at);
    }
  }

  private add(child: Child): void {
    child.tree.members.push(child);
    this.loaded.set(child.id, child);
  }

  private newTree(): Tree {
    return new Tree(this.flushed, this.unload);
  }

  private readonly flushed = (): Promise<boolean> => this.supervisor.store.flushed();

  private readonly unload = ({ members }: Tree): void => {
    for (const child of members) {
      if (this.loaded.get(child.id) !== child) continue;
      this.loaded.delete(child.id);
      if (child.forkedFrom?.forks.delete(child)) child.forkedFrom.tree.release();
      if (child.typed && child.life.state !== 'ended') this.schemas.set(child.id, child.typed);
    }
  };
}
