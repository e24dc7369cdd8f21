import { setImmediate as nextTick } from 'node:timers/promises';
import { unlessAborted } from '../../contract/abort.js';
import { type Budget, overlay } from '../../contract/budget.js';
import type { Profile } from '../../contract/child.js';
import { invalid, messageOf } from '../../contract/errors.js';
import type { Logger } from '../../contract/logger.js';
import type { SubagentStopReason } from '../../contract/result.js';
import type { Slots } from '../../scheduler/slots.js';
import type { Child } from '../child/child.js';
import type { RunState } from '../child/run-state.js';
import { summarize } from '../child/status.js';
import { requirePrices } from '../plan/planner.js';
import { draftOf } from '../plan/profiles.js';
import type { Registry } from '../plan/registry.js';
import type { RunParts } from './runs.js';

export const TASKS_PER_TICK = 128;

/** A run's top-level tasks that wait in the store: those that are unfinished, and those that are to be retried. */
export class Backlog {
  constructor(private readonly parts: RunParts & { slots: Slots; registry: Registry; log: Logger }) {}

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
        while (!slots.hasRoom(run) && !isOver()) await unlessAborted(slots.changes.next(), paused);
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

  /** Opens a new attempt for each top-level task that ended in one of these ways. `feed` then runs them. */
  async retry(run: RunState, reasons: SubagentStopReason[], budget: Budget): Promise<void> {
    const { store, trees, runs, lifecycle } = this.parts;
    const replanned = new WeakMap<Profile, Profile>();
    let retried = 0;
    for (const { id, stopReason } of store.read.tasks(run.id)) {
      if (!stopReason || !reasons.includes(stopReason)) continue;
      if (run.record.status === 'killed') await runs.update(run, { status: 'ready' });
      await trees.with(id, (child) => {
        if (summarize(child.status).stopReason === stopReason) this.reopen(child, budget, replanned);
      });
      if (++retried % TASKS_PER_TICK === 0) await store.commit();
      lifecycle.draining.throwIfAborted();
    }
    await store.commit();
  }

  async retryOne(child: Child, budget: Budget): Promise<void> {
    const { id, run } = child;
    const { stopReason } = summarize(child.status);
    if (child.parent)
      throw invalid(`${id} was started by its parent; retry the task ${child.descriptor.root} instead.`);
    if (stopReason === 'completed') throw invalid(`${id} completed, so there is nothing to retry.`);
    if (stopReason) {
      this.reopen(child, budget, new WeakMap());
      if (run.record.status === 'killed') await this.parts.runs.update(run, { status: 'ready' });
    }
    await this.parts.runs.unpause(run);
    this.parts.lifecycle.activateSubtree(child);
  }

  private reopen(child: Child, budget: Budget, replanned: WeakMap<Profile, Profile>): void {
    const { descriptor, run } = child;
    const profile = replanned.get(descriptor.profile) ?? this.replan(descriptor.profile);
    replanned.set(descriptor.profile, profile);
    if (budget.cost !== undefined || run.capsCost) requirePrices(profile);
    child.record({ type: 'retry', descriptor: { ...descriptor, profile, budget: overlay(descriptor.budget, budget) } });
    this.parts.trees.openAccounts(child.tree);
    this.parts.log('info', 'A task is retried', child.ref);
  }

  /** People mend their config before they retry, so a new attempt takes its model and tools from the current config. */
  private replan(profile: Profile): Profile {
    const route = profile.route.map(({ provider }, index) => {
      const draft = { ...draftOf(profile), model: index === 0 ? profile.model : undefined };
      return { provider, plan: this.parts.registry.get(provider).plan?.(draft) ?? {} };
    });
    return { ...profile, route };
  }
}
