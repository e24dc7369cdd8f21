import { setImmediate as nextTick } from 'node:timers/promises';
import { unlessAborted } from '../../contract/abort.js';
import { messageOf } from '../../contract/errors.js';
import type { Slots } from '../../scheduler/slots.js';
import type { RunState } from '../child/run-state.js';
import type { Registry } from '../plan/registry.js';
import type { RunParts } from './runs.js';

export const TASKS_PER_TICK = 128;

/** A run's unfinished top-level tasks, which wait in the store. */
export class Backlog {
  constructor(private readonly parts: RunParts & { slots: Slots; registry: Registry }) {}

  /** A run that needs a provider of the user's is refused without it, instead of failing task by task. */
  requireProviders(run: RunState): void {
    for (const name of this.parts.store.read.nextProviders(run.id)) this.parts.registry.get(name);
  }

  async feed(run: RunState): Promise<void> {
    const { slots, lifecycle, trees, store } = this.parts;
    const { draining } = lifecycle;
    const { paused } = run;
    const isOver = (): boolean => draining.aborted || paused.aborted;
    let loaded = 0;
    run.work++;
    try {
      for (const root of store.read.openRoots(run.id)) {
        while (!(slots.hasRoom(run) && run.begun.hasRoom) && !isOver())
          await unlessAborted((slots.hasRoom(run) ? run : slots).changes.next(), paused);
        if (isOver()) return;
        await trees.with(root, (child) => lifecycle.activateSubtree(child));
        if (++loaded % TASKS_PER_TICK === 0) await nextTick();
        if (isOver()) return;
      }
    } catch (error) {
      store.fail(`the run ${run.id} cannot be read back (${messageOf(error)})`);
    } finally {
      run.work--;
    }
  }
}
