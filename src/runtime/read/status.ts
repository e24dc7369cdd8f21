// Where a run stands. Any process can ask: it takes a reader of the store, and no runtime.

import type { BatchStatus } from '../../contract/batch.js';
import { unknownChild } from '../../contract/errors.js';
import { type FixStatus, foundIn, totalOf } from '../../contract/fix.js';
import type { RunStatus, RunStatusState, RunSummary } from '../../contract/run-status.js';
import { hasRequests, openBatches } from '../../store/batches.js';
import { askOwner } from '../../store/owner.js';
import { countPhases, countTasks, recentDuration, spanOf, type TaskCounts } from '../../store/progress.js';
import { answeredChildren, countAwaiting } from '../../store/questions.js';
import type { StoreReader } from '../../store/reader.js';
import type { RunFix } from '../../store/records.js';
import { usageInRun } from '../../store/spending.js';
import { messageOf } from '../../util/errors.js';

/** An owner that is busy or stopped must not hold up a look at its run. */
const ANSWER_MS = 2000;

/** What only the process that is at work on a run knows. */
export interface Work {
  /** The runtime's own. */
  concurrency: number | null;
  holdups: string[];
  /** Nobody can tell then how long the run will take. */
  waitsForBackend?: boolean;
}

export interface Standing {
  state: RunStatusState;
  work?: Work;
}

/** Gives nothing unless a process is at work on the run. One may own a run, and yet leave it suspended. */
export async function workOn(store: StoreReader, run: string): Promise<Work | undefined> {
  const signal = AbortSignal.timeout(ANSWER_MS);
  const unknown = (why: string): Work => ({ concurrency: null, holdups: [why] });
  try {
    const answer = await askOwner<Work | null>(store.ownerOf(run), { type: 'work', id: run }, signal);
    if (typeof answer === 'object') return answer.value ?? undefined;
    return signal.aborted ? unknown('The process that has the run does not answer; it is busy, or stopped') : undefined;
  } catch (error) {
    // That is no proof that it has gone.
    return unknown(`The process that has the run cannot be asked: ${messageOf(error)}`);
  }
}

export async function stateOf(store: StoreReader, run: string): Promise<Standing> {
  const work = isUnfinished(store, run) || store.run(run)?.isMerging ? await workOn(store, run) : undefined;
  if (work) return { state: 'running', work };
  if (store.run(run)?.status === 'killed') return { state: 'killed' };
  // Read again, since the owner may have finished it meanwhile.
  return { state: isUnfinished(store, run) ? 'suspended' : 'ended' };
}

export const isUnfinished = (store: StoreReader, run: string): boolean =>
  store.hasOpenTurns(run) || hasRequests(store, run) || ['due', 'failed'].includes(store.run(run)?.merge?.state ?? '');

/** Newest first. A run whose tasks are still being stored is left out. */
export async function listRuns(
  store: StoreReader,
  { unfinished, limit }: { unfinished?: boolean; limit?: number },
): Promise<RunSummary[]> {
  const listed: RunSummary[] = [];
  for (const { id: run, naming, createdAt, status } of store.runs()) {
    const state = status !== 'loading' && (await stateOf(store, run)).state;
    if (!state || (unfinished && state !== 'running' && state !== 'suspended')) continue;
    if (listed.push({ run, ...(naming?.name && { name: naming.name }), state, createdAt }) === limit) break;
  }
  return listed;
}

export async function statusOf(store: StoreReader, run: string, now = Date.now()): Promise<RunStatus> {
  const standing = await stateOf(store, run);
  return store.atOnce(() => figuresOf(store, run, standing, now));
}

function figuresOf(store: StoreReader, run: string, { state, work }: Standing, now: number): RunStatus {
  const record = store.run(run);
  if (!record) throw unknownChild(run);
  const split = ({
    tasks,
    done,
    open,
    started,
  }: TaskCounts): Pick<RunStatus, 'done' | 'failed' | 'running' | 'queued'> => {
    const running = work ? started : 0;
    return { done, failed: tasks - done - open, running, queued: open - running };
  };
  const counts = countTasks(store, run);
  const { done, failed, running, queued } = split(counts);
  const phases = countPhases(store, run).map((phase) => ({ title: phase.title, agents: phase.tasks, ...split(phase) }));
  const awaiting = stillAwaiting(store, run);
  const batches = batchesOf(store, run);
  const span = spanOf(store, run);
  const duration = running > 0 && !work?.waitsForBackend && awaiting.length === 0 ? recentDuration(store, run) : null;
  return {
    run,
    state,
    tasks: counts.tasks,
    done,
    failed,
    running,
    queued,
    ...(awaiting.length > 0 && { awaiting: Object.fromEntries(awaiting) }),
    ...(batches.length > 0 && { batches }),
    ...(phases.length > 0 && { phases }),
    ...(record.merge && { into: record.merge.options.into }),
    ...(record.fix && { fix: fixStatusOf(record.fix, state === 'ended') }),
    ...(record.pullRequest && { pullRequest: record.pullRequest }),
    usage: usageInRun(store, run),
    caps: {
      concurrency: record.concurrency ?? work?.concurrency ?? null,
      tokens: record.budget.tokens ?? null,
      cost: record.budget.cost ?? null,
    },
    holdups: work?.holdups ?? [],
    elapsedMs: span ? Math.max(span.to, work ? now : 0) - span.from : 0,
    // Those that are running are half done, on average.
    leftMs: duration === null ? null : Math.round(duration * (queued / running + 0.5)),
  };
}

/** A child that was answered while no process had its run is still stored as one that waits. */
function stillAwaiting(store: StoreReader, run: string): ReturnType<typeof countAwaiting> {
  const awaiting = countAwaiting(store, run);
  const answered = awaiting.length > 0 ? answeredChildren(store, run).map((id) => store.child(id)?.waitsFor) : [];
  return awaiting.flatMap(([what, count]) => {
    const left = count - answered.filter((each) => each === what).length;
    return left > 0 ? [[what, left]] : [];
  });
}

/** Those that are with their vendor. */
export const batchesOf = (store: StoreReader, run: string): BatchStatus[] =>
  openBatches(store, run).flatMap(({ state, id, requests, finished, sentAt }) =>
    state === 'filling' ? [] : { id, requests, finished, sentAt },
  );

export function fixStatusOf({ task, passes, latest, ending, ...rest }: RunFix, hasEnded: boolean): FixStatus {
  const found = foundIn([...passes, latest]);
  return { ...rest, ending: hasEnded ? ending : null, passes: passes.length, found, left: totalOf(latest) };
}
