import type { BatchStatus } from './batch.js';
import type { FixStatus } from './fix.js';
import type { PullRequest } from './merge.js';
import type { LongWait } from './question.js';
import type { Usage } from './usage.js';

/** A run that is merging is `running`. `suspended`: it has unfinished tasks or a merge to do, and no process is at work on it. */
export type RunStatusState = 'running' | 'suspended' | 'ended' | 'killed';

export interface RunSummary {
  run: string;
  name?: string;
  state: RunStatusState;
  /** Milliseconds since the epoch. */
  createdAt: number;
}

/** The agents that a run's scripts have started in one phase. */
export interface PhaseStatus extends Pick<RunStatus, 'done' | 'failed' | 'running' | 'queued'> {
  /** Null for those that were started before any. */
  title: string | null;
  agents: number;
}

/** Where a run stands. `tasks` is the sum of `done`, `failed`, `running` and `queued`. */
export interface RunStatus {
  run: string;
  state: RunStatusState;
  tasks: number;
  /** The tasks that completed. */
  done: number;
  /** The tasks that ended in any other way. */
  failed: number;
  running: number;
  /** These include the tasks that wait for a person or a batch and, in a suspended run, every unfinished one. */
  queued: number;
  /** Present while some of its children, of any depth, wait for a person or a batch: how many, for each. */
  awaiting?: Partial<Record<LongWait['for'], number>>;
  /** Present while any is with its vendor. */
  batches?: BatchStatus[];
  /** Present once a workflow has started an agent, in the order that they began. */
  phases?: PhaseStatus[];
  /** Present if the run ends with a merge: the branch. */
  into?: string;
  /** Present for a run of `fix`. */
  fix?: FixStatus;
  pullRequest?: PullRequest;
  /** Of all its children, over all attempts. */
  usage: Usage;
  /** `concurrency` is null if none was set for the run, and no process is at work on it. */
  caps: { concurrency: number | null; tokens: number | null; cost: number | null };
  /** Why the process that runs it is holding work up: a sentence for each cause. */
  holdups: string[];
  /** From the start of its first task, until now or its last event. */
  elapsedMs: number;
  /** An estimate. It is null until a task has completed, and while none is running or a backend is paused. */
  leftMs: number | null;
}
