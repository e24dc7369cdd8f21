import { hasEdits, patchIn } from '../../contract/result.js';
import type { Workspace } from '../../workspace/workspace.js';
import type { Child } from '../child/child.js';
import type { Planner } from '../plan/planner.js';
import type { ChildKey, Children } from '../tree/children.js';

export interface CandidateParts {
  workspace: Pick<Workspace, 'worktrees'>;
  children: Children;
  planner: Planner;
}

/** How often the task has been retried since it last started afresh. */
const retriesOf = ({ status }: Child): number => status.attempts.length - status.restarts;

export const keyOf = (task: Child, name: string | number, retry = retriesOf(task)): ChildKey => [
  task.status.restarts,
  name,
  ...(retry > 0 ? [retry] : []),
  ...(task.status.turn > 1 ? [`turn ${task.status.turn}`] : []),
];

/** A task's candidates. Their worktrees are made from its own, so all start from the same files. */
export async function candidatesOf(task: Child, parts: CandidateParts): Promise<Child[]> {
  const { label, input, isolation, check, bestOf } = task.descriptor;
  const { task: prompt, finishedLength: seedLength } = task.status;
  const work = { role: 'candidate', prompt, input, isolation, check, seedLength, typed: task.unstored.typed } as const;
  const candidates: Child[] = [];
  for (let n = 0; n < (bestOf?.count ?? 1); n++) {
    const plan = () => parts.planner.planPartOf(task, { ...work, label: `${label} #${n + 1}` });
    candidates.push(
      (await passedEarlier(task, n, parts)) ?? (await parts.children.make(task, { key: keyOf(task, n), plan })),
    );
  }
  return candidates;
}

/** A retry pays only for the candidates that failed, or whose edits are gone. */
async function passedEarlier(task: Child, n: number, parts: CandidateParts): Promise<Child | undefined> {
  for (let retry = retriesOf(task) - 1; retry >= 0; retry--) {
    const candidate = parts.children.find(task, keyOf(task, n, retry));
    if (candidate?.result?.stopReason !== 'completed') continue;
    if (!hasEdits(candidate.result.artifacts) || (await patchOf(task, candidate, parts))) return candidate;
  }
  return undefined;
}

export async function patchOf(task: Child, { id, result }: Child, { workspace }: CandidateParts): Promise<string> {
  if (!task.descriptor.isolation) return '';
  return patchIn(result?.artifacts) ?? workspace.worktrees.patchOf(id, task.cwd);
}
