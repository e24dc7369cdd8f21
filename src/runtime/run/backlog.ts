import { setImmediate as nextTick } from 'node:timers/promises';
import { type Budget, overlay } from '../../contract/budget.js';
import type { Profile } from '../../contract/child.js';
import { invalid, messageOf } from '../../contract/errors.js';
import type { SubagentStopReason } from '../../contract/result.js';
import { aborted } from '../../scheduler/causes.js';
import type { Child } from '../child/child.js';
import type { Keeper } from '../engine.js';
import { requirePrices } from '../plan/planner.js';
import type { Supervisor } from '../supervisor.js';
import { stop } from '../tree/lifecycle.js';
import type { RunState } from './runs.js';

/** How many tasks are loaded in one go, before the event loop gets a turn. */
export const STRIDE = 128;

/** Carries on whatever is suspended in a child's subtree, deepest first. In a killed run, it finishes the killing. */
export function carryOn(child: Child): void {
  if (child.run.record.status === 'killed') stop(child, 'kill', aborted('Its run was killed.'));
  for (const each of [child, ...child.descendants()].reverse()) child.supervisor.activate(each);
}

/** Feeds a run's unfinished tasks from the store to the scheduler, as it has room for them. */
export async function drive(supervisor: Supervisor, run: RunState): Promise<void> {
  const { slots, draining, trees, store } = supervisor;
  let loaded = 0;
  try {
    for (const root of store.read.openRoots(run.id)) {
      while (!slots.hasRoom && !draining.aborted) await slots.moved();
      if (draining.aborted) return;
      await trees.with(root, carryOn);
      if (++loaded % STRIDE === 0) await nextTick();
      if (draining.aborted) return;
    }
  } catch (error) {
    store.fail(`the run ${run.id} cannot be read back (${messageOf(error)})`);
  }
}

/** Opens a new attempt for each top-level task that ended in one of these ways. `drive` then runs them. */
export async function retry(
  supervisor: Supervisor,
  run: RunState,
  reasons: SubagentStopReason[],
  budget: Budget,
): Promise<void> {
  const { store, trees, runs, draining } = supervisor;
  const replanned = new WeakMap<Profile, Profile>();
  let retried = 0;
  for (const { id, stopReason } of store.read.tasks(run.id)) {
    if (!stopReason || !reasons.includes(stopReason)) continue;
    if (run.record.status === 'killed') await runs.update(run, { status: 'ready' });
    await trees.with(id, (child) => {
      if (child.row().summary.stopReason === stopReason) reopen(child, budget, replanned);
    });
    if (++retried % STRIDE === 0) await store.commit();
    draining.throwIfAborted();
  }
  await store.commit();
}

/** Opens a new attempt for one task and runs it, leaving the rest of its run as it is. */
export async function retryOne(supervisor: Supervisor, child: Child, budget: Budget): Promise<void> {
  const { id, run } = child;
  const { stopReason } = child.row().summary;
  if (child.parent) throw invalid(`${id} was started by its parent; retry the task ${child.descriptor.root} instead.`);
  if (stopReason === 'completed') throw invalid(`${id} completed, so there is nothing to retry.`);
  if (stopReason) {
    reopen(child, budget, new WeakMap());
    if (run.record.status === 'killed') await supervisor.runs.update(run, { status: 'ready' });
  }
  carryOn(child);
}

function reopen(child: Child, budget: Budget, replanned: WeakMap<Profile, Profile>): void {
  const { descriptor, run, supervisor } = child;
  const profile = replanned.get(descriptor.profile) ?? replan(supervisor, descriptor.profile);
  replanned.set(descriptor.profile, profile);
  if (budget.cost !== undefined || run.record.budget.cost !== undefined) requirePrices(profile);
  child.record({ type: 'retry', descriptor: { ...descriptor, profile, budget: overlay(descriptor.budget, budget) } });
  for (const member of child.tree.members) member.openAccount();
}

/** People mend their config before they retry, so a new attempt takes its model and tools from the config of today. */
function replan({ registry }: Keeper, profile: Profile): Profile {
  const { model, effort, persona, outputSchema, policy } = profile;
  const route = profile.route.map(({ provider }, index) => {
    const draft = { model: index === 0 ? model : undefined, effort, persona, outputSchema, policy };
    return { provider, plan: registry.get(provider).plan?.(draft) ?? {} };
  });
  return { ...profile, route };
}
