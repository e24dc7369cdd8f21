import { isAbsolute, join, relative, sep } from 'node:path';
import { type Check, strictCheckOf } from '../../contract/check.js';
import type { Json } from '../../contract/message.js';
import type { Sandbox } from '../../contract/policy.js';
import { hasEdits, type SubagentResult } from '../../contract/result.js';
import { attempt } from '../../util/errors.js';
import { repositoryFor } from '../../workspace/worktrees/location.js';
import { editorsBefore } from '../after/editors.js';
import { type TaskAccount, taskAccountOf } from '../child/commit-message.js';
import { answerOf, lastResult } from '../child/status.js';
import { authorOf } from '../read/merged.js';
import type { Trees } from '../tree/trees.js';
import type { Entry } from './queue.js';

/** A check, with the folder of the user's checkout that it belongs to, and the answer that it reads. */
export interface PlacedCheck {
  check: Check;
  cwd: string;
  answer: string;
}

/** What a merge needs to know of a child. */
export interface Mergeable {
  id: string;
  author: string;
  identity: string | undefined;
  label: string;
  /** Its place in its run, or else its id. */
  number: string;
  account: TaskAccount;
  createdAt: number;
  /** The commit that it was asked to start from. */
  base: string | undefined;
  /** The tasks that must be merged before it. */
  buildsOn: string[];
  /** Its folder in the user's checkout. */
  cwd: string;
  sandbox: Sandbox;
  network: string[];
  isContinuable: boolean;
  input: Json | undefined;
  answer: string;
  check: PlacedCheck | undefined;
  protect: string[];
  result: SubagentResult | undefined;
}

export type MergeEntry = Mergeable & Entry;

/** `worktrees` is the folder that holds them. */
export function mergeableOf(id: string, trees: Trees, worktrees: string): Mergeable {
  const status = trees.peek(id);
  const { root, index, label, input, check: plan, profile, mode, remote, identity, base } = status.descriptor;
  const rootCwd = (root === id ? status : trees.peek(root)).descriptor.cwd;
  const steps = relative(worktrees, status.descriptor.cwd);
  const isInWorktree = !steps.startsWith('..') && !isAbsolute(steps);
  const cwd = remote
    ? rootCwd
    : isInWorktree
      ? join(repositoryFor(rootCwd).top, ...steps.split(sep).slice(1))
      : status.descriptor.cwd;
  const check = plan && strictCheckOf(plan);
  const result = lastResult(status);
  const answer = result ? answerOf({ output: result.output, structured: result.structured ?? undefined }) : '';
  const author = authorOf(id, result?.artifacts ?? []);
  return {
    id,
    author,
    identity,
    label,
    number: index === null ? id : String(index + 1),
    // A reused task has no prompt in its own log.
    account: taskAccountOf((author !== id && attempt(() => trees.peek(author))) || status),
    createdAt: status.createdAt,
    base,
    buildsOn: editorsBefore(status, trees),
    cwd,
    sandbox: profile.policy.sandbox,
    network: profile.policy.network ?? [],
    isContinuable: mode === 'continuable',
    input,
    answer,
    check: check && { check, cwd, answer },
    protect: plan?.protect ?? [],
    result,
  };
}

export function whySkipped({ result }: Mergeable): string | undefined {
  if (!result) return 'It has not finished.';
  const { stopReason, turn } = result;
  if (stopReason !== 'completed')
    return turn > 1
      ? `Its latest turn ended as ${stopReason}. Whatever was merged of it before stays on the branch.`
      : `It ended as ${stopReason}.`;
  if (hasEdits(result.artifacts)) return undefined;
  return result.artifacts.some(({ type }) => type === 'file')
    ? 'It had no worktree of its own.'
    : 'It changed nothing.';
}
