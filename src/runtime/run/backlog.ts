import type { Backend } from '../../contract/backend.js';
import { type BackendGates, backendOf } from '../../scheduler/backend-gate.js';
import { MAX_WAITING, type Slots } from '../../scheduler/slots.js';
import { abortOnAny } from '../../util/abort.js';
import { messageOf } from '../../util/errors.js';
import type { RunState } from '../child/run-state.js';
import type { Registry } from '../plan/registry.js';
import { feed, limitsOnTasks } from '../tree/feed.js';
import type { RunParts } from './runs.js';

/** The backends that a task would try, in order. */
type Route = Backend[];

const keyOf = (route: Route): string => route.map(({ id }) => id).join('\n');

/** A run's unfinished top-level tasks, which wait in the store. */
export class Backlog {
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
    return this.load(run, 0, [], (root, row) => {
      if (leftBehind.size === 0 && this.parts.gates.mostWaiting < MAX_WAITING) return true;
      const route = this.routeOf(root);
      const key = keyOf(route);
      if (!leftBehind.has(key) && this.isCrowded(route)) {
        leftBehind.add(key);
        void this.load(run, row, route, (later) => keyOf(this.routeOf(later)) === key);
      }
      return !leftBehind.has(key);
    });
  }

  /** Loads the tasks that it `takes`, from a row on, whenever the run and `route` have room. */
  private async load(
    run: RunState,
    from: number,
    route: Route,
    takes: (root: string, row: number) => boolean,
  ): Promise<void> {
    const { slots, lifecycle, trees, store } = this.parts;
    const over = abortOnAny([lifecycle.draining, run.paused]);
    try {
      await feed(run, {
        items: store.read.openRoots(run.id, from),
        start: ({ root, row }) => takes(root, row) && trees.with(root, (task) => lifecycle.activateSubtree(task)),
        limits: [...limitsOnTasks(run, slots), { hasRoom: () => !this.isCrowded(route), changes: slots.changes }],
        signal: over.signal,
      });
    } catch (error) {
      store.fail(`the run ${run.id} cannot be read back (${messageOf(error)})`);
    } finally {
      over.abort();
    }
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
