import { join, relative } from 'node:path';
import { CHECK_DEFAULTS } from '../../contract/check.js';
import { textBlocks, textOf } from '../../contract/message.js';
import type { SubagentResult } from '../../contract/result.js';
import { onAbort } from '../../util/abort.js';
import { shellWord } from '../../util/text.js';
import { allOf, fillCheck } from '../../workspace/checks/fill.js';
import type { Git } from '../../workspace/git/git.js';
import type { Workspace } from '../../workspace/workspace.js';
import { makePatch } from '../../workspace/worktrees/patches.js';
import type { Child } from '../child/child.js';
import { derivedId } from '../child/derived-id.js';
import { awaitResult } from '../child/results.js';
import { isOpen } from '../child/status.js';
import { currentTier } from '../plan/escalation.js';
import type { ChildSpec } from '../plan/planner.js';
import type { Registry } from '../plan/registry.js';
import type { Lifecycle } from '../tree/lifecycle.js';
import type { Trees } from '../tree/trees.js';
import { changeOf, MARKER } from './change.js';
import type { Problem } from './queue.js';
import type { PlacedCheck, TaskEntry } from './task.js';

export interface MenderParts {
  workspace: Workspace;
  trees: Trees;
  lifecycle: Lifecycle;
  registry: Registry;
}

interface Mending {
  git: Git;
  entry: TaskEntry;
  problem: Problem;
  checks: PlacedCheck[];
  signal: AbortSignal;
}

/**
 * Has a new child of the task mend it, on the task's provider and under its caps. Its id follows from the problem, so a
 * merge that is run again after a kill finds the child that it had started, and pays for nothing twice.
 */
export function mend(
  parts: MenderParts,
  mending: Mending,
): Promise<{ mender?: string; commit?: string; failure?: string }> {
  const { trees, lifecycle, workspace } = parts;
  const { git, entry, problem, signal } = mending;
  return trees.with(entry.id, async (task) => {
    if (task.descriptor.remote) return { failure: 'It was started on a worker, so no child here can mend it.' };
    if (task.run.paused.aborted || task.run.record.status === 'killed')
      return { failure: `Its run is ${task.run.record.status}, so no child can mend it.` };
    const idOf = (attempt: number): string =>
      `${task.run.id}-${derivedId(entry.id, entry.change.source, problem.onto, attempt)}`;
    let attempt = 0;
    while (await isSpent(git, trees.get(idOf(attempt)))) attempt++;
    const id = idOf(attempt);
    const mender = trees.get(id) ?? (await create(parts, mending, task, id));
    lifecycle.activateSubtree(mender);
    const forget = onAbort(
      signal,
      () => lifecycle.draining.aborted || task.run.paused.aborted || lifecycle.kill(mender, 'Its merge was stopped.'),
    );
    const result = await awaitResult(mender, () => 1, lifecycle.draining);
    forget();
    signal.throwIfAborted();
    if (result.stopReason !== 'completed')
      return {
        mender: id,
        failure: `A child was asked to mend it, and ended as ${result.stopReason}. ${result.diagnostic}`,
      };
    const change = await changeOf(git, id, result.artifacts, workspace.worktrees.pathOf(id, '.index'));
    if (change) return { mender: id, commit: change.tip };
    // It passed the check with the files as they were, so that check may fail only now and then.
    if (problem.status === 'check-failed') return { mender: id, commit: problem.merged };
    return { mender: id, failure: 'A child was asked to mend it, but changed nothing.' };
  });
}

/** Whether an earlier merge has tried what this child had to offer. */
async function isSpent(git: Git, mender: Child | undefined): Promise<boolean> {
  if (!mender || isOpen(mender.status)) return false;
  const { stopReason, artifacts } = mender.status.results.at(-1) as SubagentResult;
  const branch = artifacts.find((each) => each.type === 'branch');
  if (stopReason !== 'completed') return true;
  return branch ? !(await git.lookUp(`refs/heads/${branch.name}`)) : !artifacts.some(({ type }) => type === 'patch');
}

async function create(
  { trees, registry, workspace }: MenderParts,
  mending: Mending,
  task: Child,
  id: string,
): Promise<Child> {
  const { git, problem } = mending;
  // A worker lacks our commits, so it starts from its own checkout and a patch.
  const diff =
    registry.providerOf(task)?.remote &&
    (await makePatch(git, await git.lookUp('HEAD'), problem.merged, workspace.worktrees.pathOf(id, '.attributes')));
  const mender = trees.create(specOf(task, mending), task.run, task, id);
  if (diff) mender.record({ type: 'artifact', artifact: { type: 'patch', diff } });
  return mender;
}

function specOf({ status }: Child, { git, entry: { cwd }, problem, checks }: Mending): ChildSpec {
  const { id, label, origin, delegationDepth, context, budget, check } = status.descriptor;
  const { outputSchema, ...profile } = currentTier(status);
  const files =
    problem.status === 'conflict' ? problem.files.map((file) => relative(cwd, join(git.repository.top, file))) : [];
  const noMarkers = {
    ...fillCheck(`! grep -sHnE '${MARKER}' -- ${files.map(shellWord).join(' ')} | grep .`, undefined),
    shown: '(look for conflict markers)',
  };
  const all = [
    ...(files.length > 0 ? [{ check: noMarkers, answer: '' }] : []),
    ...checks.filter((each) => each.cwd === cwd),
  ];
  const trouble =
    problem.status === 'conflict'
      ? `These files conflict: ${files.join(', ')}. Resolve each conflict so that both sides' changes survive, and leave no markers. ` +
        "Between the markers, the others' version comes first and the task's second."
      : `The merged files fail their check. Fix that, and keep both the task's changes and the others'. The check printed:\n${problem.output}`;
  const prompt =
    `The edits for the task below were merged with other people's, and your folder holds the result. ${trouble}\n\n` +
    `The task, which is otherwise done:\n${textOf(status.task, '\n\n') || label}`;
  return {
    descriptor: {
      ...{ label: `mend ${label}`, mode: 'foreground', parentSession: id, origin, delegationDepth, seedLength: 0 },
      ...{ cwd, isolation: 'worktree', base: problem.merged, context, budget },
      check:
        all.length > 0
          ? { ...allOf(all), rounds: check?.rounds ?? CHECK_DEFAULTS.rounds, protect: check?.protect ?? [] }
          : undefined,
      profile: { ...profile, policy: { ...profile.policy, delegate: false }, tools: [] },
    },
    prompt: textBlocks(prompt),
  };
}
