import type { Login, Outage } from './backend.js';
import type { CheckResult } from './check.js';
import type { Json } from './message.js';
import type { Usage } from './usage.js';

export const STOP_REASONS = [
  'completed',
  'aborted',
  'timeout',
  'max-steps',
  'token-budget',
  'cost-budget',
  'max-tokens',
  'refusal',
  'check-failed',
  'crashed',
  'error',
] as const;

export type SubagentStopReason = (typeof STOP_REASONS)[number];

/** How the diagnostic of a model that says nothing begins. */
export const EMPTY_REPLY = 'The model gave an empty reply';

const RUN_ALLOWANCE = "The run's allowance";

/** Whether it was the run's cap that ended a task, and not the task's own budget. */
export const isRunCap = (diagnostic: string | null | undefined): boolean =>
  diagnostic?.startsWith(RUN_ALLOWANCE) ?? false;

/** As in "The run's allowance of $5 has…". */
export const allowanceOf = (unit: 'tokens' | 'cost', limit: number): string =>
  `allowance of ${unit === 'tokens' ? `${limit.toLocaleString('en')} tokens` : `$${limit}`} has`;

export interface StopCause {
  stopReason: Exclude<SubagentStopReason, 'completed'>;
  /** One sentence: the cause, and what to change. */
  diagnostic: string;
  outage?: Outage;
  blockedBy?: string;
}

/** Nothing for an outcome that is `completed`. */
export function causeOf(outcome: Pick<SubagentResult, 'stopReason' | 'diagnostic' | 'outage'>): StopCause | undefined {
  const { stopReason, diagnostic, outage } = outcome;
  return stopReason === 'completed'
    ? undefined
    : { stopReason, diagnostic: diagnostic ?? '', ...(outage && { outage }) };
}

/**
 * A worktree's edits are on a `branch` or, if it was on another machine, in a `patch` for `git apply`. Files that git
 * ignored there are in the folder that `ignored` names or, from another machine, in the patch of `ignored-files`.
 * An `uncertain` file changed in a shared folder while both its command and another child's were running. What is `aside`
 * is not where one would look for it, such as a stash, and its `note` says where it is. A `page` is one that it read.
 */
export type Artifact =
  | { type: 'file'; path: string }
  | { type: 'uncertain'; path: string }
  | { type: 'branch'; name: string }
  | { type: 'patch'; diff: string }
  | { type: 'ignored'; path: string }
  | { type: 'ignored-files'; patch: string }
  | { type: 'aside'; name: string; note: string }
  | { type: 'page'; url: string };

export const isChange = ({ type }: Artifact): boolean => type !== 'page';

/** Whether these hold a worktree's edits. */
export const hasEdits = (artifacts: readonly Artifact[]): boolean =>
  artifacts.some(({ type }) => type === 'branch' || type === 'patch');

export function describeArtifact(artifact: Artifact): string {
  switch (artifact.type) {
    case 'file':
      return artifact.path;
    case 'uncertain':
      return `(perhaps ${artifact.path})`;
    case 'branch':
      return `(branch ${artifact.name})`;
    case 'patch':
      return `(patch of ${artifact.diff.length} characters)`;
    case 'ignored-files':
      return `(ignored files, as a patch of ${artifact.patch.length} characters)`;
    case 'aside':
      return `(${artifact.note})`;
    case 'page':
      return artifact.url;
    case 'ignored':
      return `(ignored files in ${artifact.path})`;
  }
}

export interface Attempt {
  provider: string;
  stopReason: SubagentStopReason;
  diagnostic: string | null;
}

export interface SubagentResult<Structured = unknown> {
  id: string;
  run: string;
  /** The task's place in its run; null for a child that a model started. */
  index: number | null;
  label: string;
  /** The line or row that a template made the task from. */
  input?: Json;
  provider: string;
  /** Counts from 1. Only a continuable child has more than one. */
  turn: number;
  stopReason: SubagentStopReason;
  /** The last non-empty answer of this turn, streamed text included, whatever the stop reason. */
  output: string;
  structured: Structured | null;
  artifacts: Artifact[];
  diagnostic: string | null;
  /** Present once the task's check has run. */
  check?: CheckResult;
  /** How many tool calls were denied to it and its descendants, if any were. */
  deniedCalls?: number;
  /** The hosts that it and its descendants were refused, if any were, as `network` would have to name them. */
  refusedHosts?: string[];
  /** Present if a person corrected it while it was under way: what it was told. */
  told?: string[];
  /** Present if it ended because its backend served nobody. */
  outage?: Outage;
  /** Present if it never started, because the task with this id, which it comes after, did not complete. */
  blockedBy?: string;
  /** Present if its agent said what it bills. */
  login?: Login;
  durationMs: number;
  /** The child's own, in all attempts at this turn. */
  usage: Usage;
  /** With its descendants'. */
  treeUsage: Usage;
  /** Every attempt, this one last. Present after a fallback, an escalation or a retry. */
  attempts?: Attempt[];
  /** Of a workflow: what its script returned, or null. */
  value?: Json;
  /** Of a workflow. `lost` ones gave no answer because of a cap, a backend or the config.
   * `unanswered` counts all that gave `null` or threw, those included, by their stop reasons. */
  agents?: { total: number; reused: number; lost: number; unanswered?: Partial<Record<SubagentStopReason, number>> };
  /** Of a workflow: what its script did not get, such as an unknown option, and throws that it went on after. */
  notes?: string[];
  /** Of a workflow's agent: when it first gave this result, in milliseconds since the epoch. A replay keeps that order. */
  endedAt?: number;
  /** Of a reduce: how many tasks' `answers` it was given, how many tasks had `failed`, and in how many `groups` it read them. */
  reduced?: { answers: number; failed: number; groups: number };
  /** An earlier run of the same name gave this answer, so it used nothing. */
  reused?: true;
  /** The task that did the work which was reused. `gc` may have removed its run. */
  reusedFrom?: { run: string; id: string };
  /** The child was suspended, so this stands in for a result that `resume` will give. It is not stored. */
  suspended?: true;
}

export const branchIn = (artifacts: readonly Artifact[] = []): string | undefined =>
  artifacts.find((each) => each.type === 'branch')?.name;

export const patchIn = (artifacts: readonly Artifact[] = []): string | undefined =>
  artifacts.find((each) => each.type === 'patch')?.diff;
