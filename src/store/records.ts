import type * as z from 'zod';
import type { RunBudget } from '../contract/budget.js';
import type { Descriptor } from '../contract/child.js';
import type { Findings, FixStatus } from '../contract/fix.js';
import type { FixTask } from '../contract/fix-task.js';
import type { ChildEvent } from '../contract/log.js';
import type { ParsedMergeOptions, PullRequest } from '../contract/merge.js';
import type { InputBlock, Json } from '../contract/message.js';
import type { Correction } from '../contract/question.js';
import type { namingSchema } from '../contract/request.js';

/** Of a run whose answers are kept: for reuse if it has a name, and for forecasts if it is only a trial. */
export type Naming = z.output<typeof namingSchema>;

/** The merge that a run ends with. */
export interface RunMerge {
  options: Omit<ParsedMergeOptions, 'ids'>;
  /** `verifying`: it was done, and a resume looks at the branch again, without paying for any mender. */
  state: 'due' | 'verifying' | 'done' | 'failed';
  failure?: string;
}

/** What a run of `fix` keeps between its passes. */
export interface RunFix extends Pick<FixStatus, 'command' | 'ending' | 'problems' | 'suppressions' | 'deleted'> {
  task: FixTask;
  /** What each pass began with, and the index of its first task. */
  passes: (Findings & { firstTask: number })[];
  /** When the command last ran on the branch. */
  latest: Findings;
}

export interface RunRecord {
  id: string;
  createdAt: number;
  budget: RunBudget;
  /** In place of its runtime's. */
  concurrency?: number;
  naming?: Naming;
  merge?: RunMerge;
  fix?: RunFix;
  pullRequest?: PullRequest;
  /** The id of its last task, if that reads the answers of all the others. */
  reduce?: string;
  /** Its owner is merging it, unless that owner has died. */
  isMerging?: boolean;
  /** The names of the backends that have replied to its children. */
  servedBy?: string[];
  /** By an id, in the order that they came. It is no list, so that two processes can each add one. */
  told?: Record<string, Correction>;
  /** How its front door can find the same configuration again. */
  launch: Json;
  /** `loading`: its tasks are still being stored, or that was cut off. `paused`: nobody may take it up unasked. */
  status: 'loading' | 'ready' | 'paused' | 'killed';
}

export type RunChanges = Partial<
  Pick<
    RunRecord,
    'status' | 'budget' | 'concurrency' | 'servedBy' | 'merge' | 'fix' | 'pullRequest' | 'reduce' | 'isMerging' | 'told'
  >
>;

export interface StoredRun extends RunRecord {
  /** The socket of the supervisor that last took the run, which may be dead. */
  owner: string | null;
}

/** An event as it is stored: values that many children share are replaced by their hash. */
export type PackedEvent =
  | Exclude<ChildEvent, { type: 'descriptor' | 'retry' | 'seed' | 'input' | 'reused' }>
  | { type: 'input'; content: (InputBlock | string)[]; mailIds?: string[] }
  | { type: 'reused'; content: (InputBlock | string)[] }
  | { type: 'descriptor' | 'retry'; descriptor: Omit<Descriptor, 'profile'> & { profile: string }; goesOn?: true }
  | { type: 'seed'; messages: string };
