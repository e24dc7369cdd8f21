import type { Backend } from '../../contract/backend.js';
import { type BackendGates, backendOf } from '../../scheduler/backend-gate.js';
import { MAX_WAITING, type Slots } from '../../scheduler/slots.js';
import { abortOnAny } from '../../util/abort.js';
import { messageOf } from '../../util/errors.js';
import { HeldTasks } from '../after/held-tasks.js';
import type { Child } from '../child/child.js';
import type { RunState } from '../child/run-state.js';
import { isOpen } from '../child/status.js';
import type { Registry } from '../plan/registry.js';
import { feed, limitsOnTasks } from '../tree/feed.js';
import type { RunParts } from './runs.js';

/** The backends that a task would try, in order. */
type Route = Backend[];

interface OpenRoot {
  row: number;
  root: string;
}

const keyOf = (route: Route): string => route.map(({ id }) => id).join('\n');

/** A run's unfinished top-level tasks, which wait in the store. */
export class Backlog {
  private readonly held = new WeakMap<RunState, HeldTasks>();

  constructor(private readonly parts: RunParts & { slots: Slots; gates: BackendGates; registry: Registry }) {}

  /** A run that needs a provider of the user's is refused without it, instead of failing task by task. */
  requireProviders(run: RunState): void {
    for (const name of this.parts.store.read.nextProviders(run.id)) this.parts.registry.get(name);
  }

  /**
   * Loads the tasks in order. Once too many wait for one backend, the rest of its tasks are left to a reader of their
   * own, so that they keep no other backend's tasks in the store.
   */
  feed(run: RunState): Promise<void> {
    const leftBehind = new Set<string>();
    const rowsFrom = (row: number): Iterable<OpenRoot> => this.parts.store.read.openRoots(run.id, row);
    this.held.delete(run);
    return this.load(run, rowsFrom(0), [], ({ root, row }) => {
      if (leftBehind.size === 0 && this.parts.gates.mostWaiting < MAX_WAITING) return root;
      const route = this.routeOf(root);
      const key = keyOf(route);
      if (!leftBehind.has(key) && this.isCrowded(route)) {
        leftBehind.add(key);
        void this.load(run, rowsFrom(row), route, (later) =>
          keyOf(this.routeOf(later.root)) === key ? later.root : undefined,
        );
      }
      return leftBehind.has(key) ? undefined : root;
    });
  }

  /** Loads only these tasks. */
  feedTasks(run: RunState, ids: Iterable<string>): void {
    void this.load(run, ids, [], (id) => id);
  }

  /** Loads the tasks that were waiting only for this one. */
  taskEnded({ run, id }: Child): void {
    const ready = this.held.get(run)?.release(id);
    if (ready) this.feedTasks(run, ready);
  }

  /** Loads the task that it is given for each item, if any, whenever the run and `route` have room. */
  private async load<Item>(
    run: RunState,
    items: Iterable<Item>,
    route: Route,
    taskOf: (item: Item) => string | undefined,
  ): Promise<void> {
    const { slots, lifecycle, trees, store } = this.parts;
    const over = abortOnAny([lifecycle.draining, run.paused]);
    try {
      await feed(run, {
        items,
        start: (item) => {
          const id = taskOf(item);
          return id && trees.with(id, (task) => this.startOrHold(task));
        },
        limits: [...limitsOnTasks(run, slots), { hasRoom: () => !this.isCrowded(route), changes: slots.changes }],
        signal: over.signal,
      });
    } catch (error) {
      store.fail(`the run ${run.id} cannot be read back (${messageOf(error)})`);
    } finally {
      over.abort();
    }
  }

  /** A task that would only wait for others goes back to the store. */
  private startOrHold(task: Child): void {
    const { trees, store, lifecycle } = this.parts;
    const { run, status } = task;
    const isStillOpen = (id: string): boolean =>
      isOpen(trees.get(id)?.status ?? store.read.child(id) ?? { state: 'ended' });
    const mayWait = !status.buildsOn && !status.stop && run.record.status !== 'killed';
    const open = mayWait ? this.awaitedBy(task)?.filter(isStillOpen) : undefined;
    if (open?.length) this.heldIn(run).hold(task.id, open);
    else lifecycle.activateSubtree(task);
  }

  private awaitedBy({ id, run, descriptor: { after, reduce } }: Child): string[] | undefined {
    if (!reduce) return after;
    return this.parts.store.read.unendedTasks(run.id).filter((other) => other !== id);
  }

  private heldIn(run: RunState): HeldTasks {
    const held = this.held.get(run) ?? new HeldTasks();
    this.held.set(run, held);
    return held;
  }

  private routeOf(task: string): Route {
    const { store, registry } = this.parts;
    return (store.read.profileOf(task)?.route ?? []).flatMap(({ provider, plan }) =>
      registry.all.filter(({ name }) => name === provider).map((each) => backendOf(each, plan)),
    );
  }

  /** A task waits for the first backend of its route that has not been given up on. */
  private isCrowded(route: Route): boolean {
    const gate = route.map((backend) => this.parts.gates.for(backend)).find(({ refusal }) => !refusal);
    return gate !== undefined && gate.waiting >= MAX_WAITING;
  }
}
