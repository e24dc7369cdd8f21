import type { ChildSummary } from '../../contract/child.js';
import type { Artifact, StopCause, SubagentResult } from '../../contract/result.js';
import { NO_USAGE, subtractUsage } from '../../contract/usage.js';
import { aborted } from '../../scheduler/causes.js';
import type { Child } from './child.js';
import { isOpen, withArtifacts } from './status.js';

/** The result of the turn that is open, were it to end now. */
export function resultOf(child: Child, cause: StopCause | undefined, artifacts: Artifact[] = []): SubagentResult {
  const { life } = child;
  const { id, run, index, label, input } = life.descriptor;
  const attempt = {
    provider: child.ref.provider,
    stopReason: cause?.stopReason ?? 'completed',
    diagnostic: cause?.diagnostic ?? null,
  } as const;
  // A worktree's last patch takes the place of those that were saved on the way.
  const reported = life.artifacts.filter(({ type }) => type !== 'patch' || artifacts.length === 0);
  const isTimed = life.state === 'running' || life.state === 'waiting';
  return {
    id,
    run,
    index,
    label,
    ...(input !== undefined && { input }),
    provider: attempt.provider,
    turn: life.turn,
    stopReason: attempt.stopReason,
    output: life.output,
    structured: life.structured ?? null,
    artifacts: withArtifacts(artifacts, reported).filter((artifact) => artifact.type !== 'patch' || artifact.diff),
    diagnostic: attempt.diagnostic,
    durationMs: life.elapsedMs + (isTimed ? Math.max(0, Date.now() - life.at) : 0),
    usage: life.turnUsage,
    treeUsage: subtractUsage(child.treeUsage, life.reportedUsage),
    ...(life.attempts.length > 0 && { attempts: [...life.attempts, attempt] }),
  };
}

/** What a caller is told of a turn that is left for `resume`. */
export function suspendedResult(child: Child): SubagentResult {
  const { failure } = child.supervisor.store;
  const cause: StopCause = failure
    ? { stopReason: 'error', diagnostic: failure.message }
    : aborted(`It was suspended; resume the run ${child.runId} to finish it.`);
  return { ...resultOf(child, cause), suspended: true };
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
export async function awaitResult(child: Child, turn: () => number | undefined): Promise<SubagentResult> {
  const found = (): SubagentResult | undefined => child.life.results[(turn() ?? 0) - 1];
  const { draining } = child.supervisor;
  await child.until(
    () => found() !== undefined || child.life.state === 'ended' || (draining.aborted && !child.activation),
  );
  const result = found();
  if (!(await child.stored) || (!result && isOpen(child.life) && turn())) return suspendedResult(child);
  if (result) return result;
  const summary = child.row().summary;
  if (summary.state === 'ended') return emptyResult(summary, aborted('It was killed before it read this message.'));
  return { ...emptyResult(summary, aborted('The runtime closed; the message stays queued.')), suspended: true };
}
