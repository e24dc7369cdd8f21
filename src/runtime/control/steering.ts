import { overlay } from '../../contract/budget.js';
import type { RunLimits } from '../../contract/runtime.js';
import { type Amount, tokensOf } from '../../contract/usage.js';
import { Allowance } from '../../scheduler/allowance.js';
import type { Slots } from '../../scheduler/slots.js';
import { hasUnendedChildren } from '../../store/progress.js';
import type { StoreReader } from '../../store/reader.js';
import type { RunChanges, RunRecord } from '../../store/records.js';
import { spentUnderRun } from '../../store/spending.js';
import type { Child } from '../child/child.js';
import type { RunState } from '../child/run-state.js';
import { requirePrices } from '../plan/planner.js';
import { isUnfinished } from '../read/status.js';
import type { RunMerges } from '../run/merges.js';
import type { RunParts } from '../run/runs.js';

/** Whether a run has nothing left to stop, as far as the store can tell. Killing or pausing it would only relabel it. */
const isOver = (store: StoreReader, run: string): boolean =>
  !isUnfinished(store, run) && !hasUnendedChildren(store, run);

/** What `pause` changes in a run's record. */
export const asPaused = ({ status }: RunRecord): RunChanges => (status === 'killed' ? {} : { status: 'paused' });

/** The same for a run that no process has. */
export const pausedIfUnfinished = (store: StoreReader, record: RunRecord): RunChanges =>
  isOver(store, record.id) ? {} : asPaused(record);

/** What new limits change in a run's record. A cost cap that its unfinished children could not be held to is refused. */
export function withLimits(
  store: StoreReader,
  record: RunRecord,
  { concurrency, runBudget = {} }: RunLimits,
): RunChanges {
  if (runBudget.cost && record.budget.cost === undefined)
    for (const profile of store.openProfiles(record.id)) requirePrices(profile);
  const caps = Object.entries(overlay<typeof runBudget>(record.budget, runBudget)).filter(([, cap]) => cap !== null);
  return { budget: Object.fromEntries(caps), concurrency: concurrency ?? record.concurrency };
}

/** Pauses the runs that we own, and changes their limits while they are going. */
export class Steering {
  constructor(private readonly parts: RunParts & { slots: Slots; merges: RunMerges }) {}

  async isFinished(run: RunState): Promise<boolean> {
    const { store } = this.parts;
    const mayGoOn = (): boolean => run.isAtWork || run.takesMoreTasks;
    if (mayGoOn()) return false;
    await store.commit();
    return !mayGoOn() && isOver(store.read, run.id);
  }

  async pause(run: RunState): Promise<void> {
    const { lifecycle, runs, merges } = this.parts;
    // A killed run stays killed, but its completed tasks may still be merged.
    if (run.record.status === 'killed') return merges.stop(run);
    if (await this.isFinished(run)) return;
    await run.pause(async () => {
      await Promise.all([lifecycle.suspendRun(run), merges.stop(run)]);
      // Stored last, so that whoever sees the run paused also sees the results that came while it stopped.
      await runs.update(run, asPaused(run.record));
    });
  }

  async set(run: RunState, limits: RunLimits): Promise<void> {
    const { store, runs, slots } = this.parts;
    const saved = runs.update(run, withLimits(store.read, run.record, limits));
    slots.update(run);
    for (const unit of ['tokens', 'cost'] as const) {
      const limit = limits.runBudget?.[unit];
      if (limit === undefined) continue;
      const allowance = run.allowances.find((each) => each.unit === unit);
      if (limit === null) this.removeCap(run, allowance);
      else if (allowance) allowance.setLimit(limit);
      else this.addCap(run, unit, limit);
    }
    run.begun.admit();
    await saved;
  }

  private removeCap(run: RunState, allowance: Allowance | undefined): void {
    if (!allowance) return;
    run.allowances.splice(run.allowances.indexOf(allowance), 1);
    for (const child of this.parts.trees.all) child.account.remove(allowance);
    // Steps that wait for it, or are in flight, still have it.
    allowance.setLimit(Number.POSITIVE_INFINITY);
  }

  /** The store is behind for the children in memory, so those count as they are here. */
  private addCap(run: RunState, unit: keyof Amount, limit: number): void {
    const { store, trees } = this.parts;
    const covered = trees.all.filter((child) => isUnder(child, run));
    const ids = covered.map(({ id }) => id);
    const spent = covered.reduce(
      (sum, { status: { totalUsage } }) => sum + (unit === 'cost' ? totalUsage.cost : tokensOf(totalUsage)),
      spentUnderRun(store.read, run.id, ids)[unit],
    );
    const allowance = new Allowance(unit, limit, spent, { kind: 'run', id: run.id });
    run.allowances.push(allowance);
    for (const child of covered) child.account.add(allowance);
  }
}

function isUnder(child: Child, run: RunState): boolean {
  const above = child.parent ?? child.forkedFrom;
  return child.run === run || (above !== undefined && isUnder(above, run));
}
