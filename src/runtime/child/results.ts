import type { ChildSummary, Descriptor } from '../../contract/child.js';
import { type Artifact, hasEdits, type StopCause, type SubagentResult } from '../../contract/result.js';
import { addUsage, NO_USAGE, subtractUsage } from '../../contract/usage.js';
import { exactTime, type WorkflowReport } from '../../contract/workflow.js';
import { aborted } from '../../scheduler/causes.js';
import { onAbort } from '../../util/abort.js';
import { extended } from '../../util/objects.js';
import type { Child } from './child.js';
import { correctionsFor } from './corrections.js';
import { isOpen, providerName, summarize, withArtifacts } from './status.js';

export function resultOf(child: Child, cause: StopCause | undefined, artifacts: Artifact[]): SubagentResult {
  const { status } = child;
  const { id, run, index, label, input } = status.descriptor;
  const { check } = status;
  const provider = providerName(status);
  const deniedCalls = child.subtree().reduce((sum, each) => sum + each.status.deniedCalls, 0);
  const told = correctionsFor(child).slice(0, child.kind.callsModel ? status.told.count : undefined);
  const refusedHosts = [...new Set(child.subtree().flatMap((each) => each.status.refusedHosts))];
  const { stopReason = 'completed', diagnostic = null, outage, blockedBy } = cause ?? {};
  return {
    id,
    run,
    index,
    label,
    ...(input !== undefined && { input }),
    provider,
    turn: status.turn,
    stopReason,
    output: status.output,
    structured: status.structured ?? null,
    artifacts,
    diagnostic,
    ...(check && { check: { passed: check.passed, rounds: check.rounds, output: check.output } }),
    ...(deniedCalls > 0 && { deniedCalls }),
    ...(refusedHosts.length > 0 && { refusedHosts }),
    ...(told.length > 0 && { told }),
    ...(outage && { outage }),
    ...(blockedBy && { blockedBy }),
    ...(status.login && { login: status.login }),
    durationMs: child.elapsedMs,
    usage: addUsage(status.retriedUsage, status.turnUsage),
    treeUsage: subtractUsage(child.treeUsage, status.reportedUsage),
    ...(status.attempts.length > 0 && { attempts: [...status.attempts, { provider, stopReason, diagnostic }] }),
    ...(child.kind.name === 'workflow' && reportOf(child)),
    ...(child.kind.name === 'reduce' && reducedOf(child, cause)),
    ...(child.parent?.kind.name === 'workflow' && { endedAt: exactTime() }),
  };
}

const NO_REPORT: WorkflowReport = { value: null, agents: { total: 0, reused: 0, lost: 0 }, notes: [] };

/** A workflow's checkpoint is its report. Its `output` is its value, for those who read any child alike. */
function reportOf({ status }: Child): WorkflowReport & { output: string } {
  const report = (status.checkpoint as WorkflowReport | undefined) ?? NO_REPORT;
  const { value } = report;
  return { ...report, output: typeof value === 'string' ? value : value === null ? '' : JSON.stringify(value) };
}

/** A reduce's checkpoint says what it has read. */
function reducedOf(
  { status, children }: Child,
  cause: StopCause | undefined,
): Pick<SubagentResult, 'reduced' | 'reused'> {
  const reduced = (status.checkpoint as SubagentResult['reduced']) ?? { answers: 0, failed: 0, groups: 0 };
  const isReused = !cause && children.length > 0 && children.every(({ result }) => result?.reused);
  return { reduced, ...(isReused && { reused: true }) };
}

/** An earlier run's result, as that of a child which has used nothing. */
export function reusedResult(earlier: SubagentResult, { id, run, index, label, input }: Descriptor): SubagentResult {
  return extended(earlier, {
    id,
    run,
    index,
    label,
    input,
    durationMs: 0,
    usage: NO_USAGE,
    treeUsage: NO_USAGE,
    reused: true,
    reusedFrom: earlier.reusedFrom ?? { run: earlier.run, id: earlier.id },
  } as const);
}

/** A worktree's last patch takes the place of those that were saved on the way. */
export function artifactsOf({ status }: Child, fromWorktree: Artifact[] = []): Artifact[] {
  const reported = status.artifacts.filter(({ type }) => type !== 'patch' || fromWorktree.length === 0);
  // A revision that began from its merged edits and changed nothing still has those.
  const merged = status.base && !hasEdits(fromWorktree) ? status.results.at(-1)?.artifacts : undefined;
  return withArtifacts([...(merged?.filter(({ type }) => type === 'branch') ?? []), ...fromWorktree], reported).filter(
    (artifact) => artifact.type !== 'patch' || artifact.diff,
  );
}

const whySuspended = ({ status: { waitsFor } }: Child): string =>
  waitsFor ? `It waits for ${waitsFor.for === 'batch' ? 'a batch' : 'a person'}` : 'It was suspended';

export function suspendedResult(child: Child): SubagentResult {
  const cause: StopCause = child.storeFailure
    ? { stopReason: 'error', diagnostic: child.storeFailure.message }
    : aborted(`${whySuspended(child)}; resume the run ${child.run.id} to finish it.`);
  return { ...resultOf(child, cause, artifactsOf(child)), suspended: true };
}

/** For a request that never came to a turn. */
export function emptyResult(
  { id, run, index, label, provider }: Pick<ChildSummary, 'id' | 'run' | 'index' | 'label' | 'provider'>,
  cause: StopCause,
): SubagentResult {
  const nothing = { output: '', structured: null, artifacts: [], durationMs: 0, usage: NO_USAGE, treeUsage: NO_USAGE };
  return { id, run, index, label, provider, turn: 0, ...cause, ...nothing };
}

/** The stored result of a turn, which may not have begun yet. It never rejects. */
export async function awaitResult(
  child: Child,
  turn: () => number | undefined,
  draining: AbortSignal,
): Promise<SubagentResult> {
  const found = (): SubagentResult | undefined => child.status.results[(turn() ?? 0) - 1];
  const halts = [draining, child.run.paused];
  const listeners = halts.map((signal) => onAbort(signal, () => child.changes.notify()));
  const isLeft = (): boolean => !child.runner && halts.some(({ aborted }) => aborted);
  await child.until(() => found() !== undefined || child.status.state === 'ended' || isLeft());
  for (const forget of listeners) forget();
  const result = found();
  if (!(await child.stored) || (!result && isOpen(child.status) && turn())) return suspendedResult(child);
  if (result) return result;
  const summary = summarize(child.status);
  if (summary.state === 'ended') return emptyResult(summary, aborted('It was killed before it read this message.'));
  const why = draining.aborted ? 'The runtime closed' : 'Its run was paused';
  return { ...emptyResult(summary, aborted(`${why}; the message stays queued.`)), suspended: true };
}
