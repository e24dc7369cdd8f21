import { type Budget, overlay } from '../../contract/budget.js';
import type { Descriptor, Profile } from '../../contract/child.js';
import { invalid } from '../../contract/errors.js';
import type { SubagentStopReason } from '../../contract/result.js';
import { unblockedTasks } from '../../store/progress.js';
import type { Logger } from '../../util/logger.js';
import type { CheckTrials } from '../checks/trials.js';
import type { Child } from '../child/child.js';
import { collect, noticeOf } from '../child/inbox.js';
import type { RunState } from '../child/run-state.js';
import { isOpen } from '../child/status.js';
import { type Planner, requirePrices } from '../plan/planner.js';
import type { Profiles } from '../plan/profiles.js';
import type { Registry } from '../plan/registry.js';
import { TASKS_PER_TICK } from '../tree/feed.js';
import { leftRowUnread } from '../turn/unread-row.js';
import type { Backlog } from './backlog.js';
import type { RunParts } from './runs.js';

export interface RetrySettings {
  budget: Budget;
  /** Begin the turn afresh, and not from where its log stands. */
  restart: boolean;
}

/** Opens new attempts at top-level tasks that did not complete. */
export class Retries {
  constructor(
    private readonly parts: RunParts & {
      profiles: Profiles;
      planner: Planner;
      registry: Registry;
      trials: CheckTrials;
      log: Logger;
      backlog: Backlog;
      /** Drops the edits that a child's latest turn has left on its branch. */
      dropEdits(child: Child): Promise<void>;
    },
  ) {}

  /** For each task that ended in one of these ways. The backlog then runs them. */
  async all(run: RunState, reasons: SubagentStopReason[], settings: RetrySettings): Promise<void> {
    const { store, trees, runs, lifecycle } = this.parts;
    const replanned = new WeakMap<Profile, Profile>();
    let retried = 0;
    // What a task of an earlier pass of `fix` left undone has been given to another since.
    const first = run.record.fix?.passes.at(-1)?.firstTask ?? 0;
    for (const { id, index, stopReason } of store.read.tasks(run.id)) {
      if (!stopReason || !reasons.includes(stopReason) || (index ?? 0) < first) continue;
      if (run.record.status === 'killed') await runs.update(run, { status: 'ready' });
      await trees.with(id, async (child) => {
        if (stopReasonOf(child) === stopReason) await this.reopen(child, settings, replanned);
      });
      if (++retried % TASKS_PER_TICK === 0) await store.commit();
      lifecycle.draining.throwIfAborted();
    }
    await this.reopenBlocked(run, settings);
  }

  /** Brings back the tasks that never started because of one which now has another chance. Gives their ids. */
  async reopenBlocked(run: RunState, settings: RetrySettings = { budget: {}, restart: false }): Promise<string[]> {
    const { store, trees, lifecycle } = this.parts;
    const replanned = new WeakMap<Profile, Profile>();
    await store.commit();
    const ids = unblockedTasks(store.read, run.id);
    for (const [count, id] of ids.entries()) {
      await trees.with(id, async (task) => {
        if (task.result?.blockedBy) await this.reopen(task, settings, replanned);
      });
      if ((count + 1) % TASKS_PER_TICK === 0) await store.commit();
      lifecycle.draining.throwIfAborted();
    }
    await store.commit();
    return ids;
  }

  /** For one task, which is then run, with those that it had blocked. The rest of its run stays as it is. */
  async one(child: Child, settings: RetrySettings): Promise<void> {
    const { id, run } = child;
    const stopReason = stopReasonOf(child);
    if (child.parent)
      throw invalid(`${id} was started by its parent; retry the task ${child.descriptor.root} instead.`);
    if (stopReason === 'completed') throw invalid(`${id} completed, so there is nothing to retry.`);
    if (stopReason) {
      await this.reopen(child, settings, new WeakMap());
      if (run.record.status === 'killed') await this.parts.runs.update(run, { status: 'ready' });
    }
    await this.start(child);
  }

  /** Runs a task that is open again, and those that it had blocked. */
  async start(task: Child): Promise<void> {
    const { runs, lifecycle, backlog } = this.parts;
    const unblocked = await this.reopenBlocked(task.run);
    await runs.unpause(task.run);
    lifecycle.activateSubtree(task);
    const waiting = unblocked.concat(task.run.record.reduce ?? []);
    if (waiting.length > 0) backlog.feedTasks(task.run, waiting);
  }

  private async reopen(task: Child, settings: RetrySettings, replanned: WeakMap<Profile, Profile>): Promise<void> {
    const { resultSeq } = task.status;
    const restart = settings.restart || leftRowUnread(task.result);
    const children = restart ? [task] : [task, ...withTheirReduces(cutOffWith(task))];
    // All that can be refused comes before anything is changed.
    const profiles = new Map<Child | undefined, Profile>();
    for (const child of children) {
      const { descriptor, account, run } = child;
      if (descriptor.remote) continue;
      const profile = this.replan(child, profiles.get(child.parent), replanned);
      const capsCost = run.capsCost || account.caps.some(({ unit }) => unit === 'cost');
      if (capsCost || settings.budget.cost !== undefined) requirePrices(profile);
      const goesOn = !restart && mayGoOn(child);
      const { routeIndex, turn } = child.status;
      this.parts.registry.requireUsable(profile, goesOn || turn > 1 ? routeIndex : 0, !goesOn);
      profiles.set(child, profile);
    }
    const script =
      task.descriptor.scriptFile && (await import('../workflow/script/saved.js')).mendedScript(task.status);
    const paths = task.descriptor.unattached?.paths;
    const attached = paths && this.parts.planner.attach(task.status.task, paths, task.descriptor);
    // One that calls no model takes on its children's edits again.
    for (const child of children)
      if ((restart || !child.kind.callsModel) && child.descriptor.isolation) await this.parts.dropEdits(child);
    await this.reopenReduceFor(task, settings.budget);
    // Someone else may have retried it, or sent it a message, meanwhile.
    if (!stopReasonOf(task) || task.status.resultSeq !== resultSeq) return;

    for (const child of children) {
      const { descriptor, parent } = child;
      // One that has done nothing yet starts again, so that it is back on the first provider of its route.
      const goesOn = !restart && mayGoOn(child);
      const profile = profiles.get(child) ?? descriptor.profile;
      const mended = child === task && script ? { script } : {};
      const { prompt, unattached } = (child === task && attached) || {};
      child.record({
        type: 'retry',
        descriptor: { ...(child === task ? withBudget(descriptor, settings.budget) : descriptor), profile, unattached },
        ...(prompt && { prompt }),
        ...(goesOn && { goesOn }),
        ...mended,
      });
      if (parent) collect(parent, new Set([noticeOf(child, false).id]));
    }
    task.run.reopenings++;
    this.parts.trees.openAccounts(task.tree);
    task.run.checkProblems.clear();
    this.parts.trials.forget();
    this.parts.log('info', 'A task is retried', task.ref);
  }

  /** Call this last before a task that has ended is opened again, and then count that in the run's `reopenings`. */
  async reopenReduceFor(task: Child, budget: Budget = {}): Promise<void> {
    while (this.outdatesReduce(task)) await this.reopenReduce(task.run, budget);
  }

  /** Whether the run's reduce would miss this task's next answer. One that is still at work finds that out by itself. */
  private outdatesReduce({ id, run: { record } }: Child): boolean {
    const { trees, store } = this.parts;
    if (!record.reduce || record.reduce === id) return false;
    const { status, runner } = trees.get(record.reduce) ?? {};
    if (status) return !isOpen(status) || status.stop !== undefined || (runner !== undefined && status.answered);
    return store.read.child(record.reduce)?.state === 'ended';
  }

  private reopenReduce(run: RunState, budget: Budget): Promise<void> {
    const { trees, lifecycle } = this.parts;
    return trees.with(run.record.reduce as string, async (reduce) => {
      if (reduce.status.stop) lifecycle.activateSubtree(reduce);
      await reduce.until(() => !reduce.runner);
      if (reduce.result) await this.reopen(reduce, { budget, restart: false }, new WeakMap());
    });
  }

  /** People mend their config before they retry, so a new attempt takes its model and tools from the current config. */
  private replan({ descriptor }: Child, parent: Profile | undefined, replanned: WeakMap<Profile, Profile>): Profile {
    const { profiles, trees } = this.parts;
    const { profile, parentSession } = descriptor;
    const above = parentSession ? trees.peek(parentSession) : undefined;
    // A child that named no model has its parent's, and must not move to the default one.
    const parentPlan = above && (parent ?? above.descriptor.profile).route[above.routeIndex]?.plan;
    const current = (above ? undefined : replanned.get(profile)) ?? profiles.replanned(profile, () => parentPlan);
    if (!above) replanned.set(profile, current);
    return current;
  }
}

/** A reduce's budget is that of each of its readers. */
function withBudget(descriptor: Descriptor, changes: Budget): Descriptor {
  const { budget, reduce } = descriptor;
  return reduce
    ? { ...descriptor, reduce: { ...reduce, budget: overlay(reduce.budget, changes) } }
    : { ...descriptor, budget: overlay(budget, changes) };
}

/** A `fan_out`'s reduce or file is out of date once one of its tasks is retried. */
function withTheirReduces(children: Child[]): Child[] {
  const ids = new Set<unknown>(children.map(({ id }) => id));
  const siblings = [...new Set(children.map(({ parent }) => parent))].flatMap((parent) => parent?.children ?? []);
  const isOutdated = ({ id, descriptor, result }: Child): unknown =>
    result && !ids.has(id) && descriptor.reduce?.of?.some((each) => ids.has(each));
  return [...children, ...siblings.filter(isOutdated)];
}

const stopReasonOf = ({ result }: Child): SubagentStopReason | undefined => result?.stopReason;

/** One whose every candidate failed its check has nothing to keep, and may have been escalated. */
const mayGoOn = ({ kind, status, result }: Child): boolean =>
  kind.callsModel ? status.hasReplied : result?.stopReason !== 'check-failed';

/** The descendants that failed, and whose parent's model has not yet read of that. A script will read again of all. Parents come first. */
function cutOffWith(parent: Child): Child[] {
  const { step, stoppedAt, hasReplied } = parent.status;
  const { retriedChildren } = parent.kind;
  if (retriedChildren === 'none' || (retriedChildren === 'unread' && !hasReplied)) return [];
  return parent.children.flatMap((child) => {
    const stopReason = stopReasonOf(child);
    const endedAt = child.status.endedAt ?? 0;
    const isAwaited = child.descriptor.mode !== 'foreground' || parent.plan.outside || step.unsettled > 0;
    // One that was aborted before its parent stopped was killed on purpose.
    const since = stopReason === 'aborted' && !child.result?.blockedBy ? stoppedAt : step.at;
    return stopReason && stopReason !== 'completed' && (retriedChildren === 'all' || (isAwaited && endedAt >= since))
      ? [child, ...cutOffWith(child)]
      : [];
  });
}
