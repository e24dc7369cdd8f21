// What the HTTP API answers with. The page is written against these same types.

import type { BatchStatus } from '../../contract/batch.js';
import type { RunBudget } from '../../contract/budget.js';
import type { ChildSummary } from '../../contract/child.js';
import type { FixStatus } from '../../contract/fix.js';
import type { LoggedEvent } from '../../contract/log.js';
import type { MarkedChild } from '../../contract/mark.js';
import type { MergedChild, MergeResult, PullRequest } from '../../contract/merge.js';
import type { Question } from '../../contract/question.js';
import type { SubagentStopReason } from '../../contract/result.js';
import type { RunStatusState } from '../../contract/run-status.js';

/** A list of runs counts no further, so that it costs the same however large they are. */
export const MAX_COUNTED = 1000;

/** A longer diff is cut. */
export const MAX_DIFF_CHARS = 1_000_000;

/** More are shown as these are answered. */
export const MAX_QUESTIONS = 50;

export const DOWNLOAD_FORMATS = ['csv', 'xlsx', 'jsonl'] as const;

/** Of a download: says what had to be cut. */
export const NOTE_HEADER = 'offshoot-note';

export interface RunView {
  id: string;
  name: string | null;
  createdAt: number;
  /** Its name, or else the command that it fixes, or else its first task's label. */
  label: string;
  state: RunStatusState;
  children: number | null;
  budget: RunBudget;
  /** Null if none was set for the run, and no process is at work on it. */
  concurrency: number | null;
  /** Why its work is held up just now: a sentence for each cause. */
  holdups: string[];
}

/** What is told only of the run that is being looked at. */
export interface RunDetails extends RunView {
  /** Which of the page's views suits it. A run that is one workflow, a fix or a client's has only the `timeline`. */
  views: ('table' | 'timeline')[];
  /** The child whose answer is the whole run's: its reduce or its workflow. */
  answer: string | null;
  /** The oldest that are open. */
  questions: Question[];
  batches: BatchStatus[];
  /** The merge that it ends with, and why that could not be done. */
  merge: { into: string; isUnderWay: boolean; failure: string | null } | null;
  pullRequest: PullRequest | null;
  /** `byPass` has how many problems each pass began with. */
  fix: (FixStatus & { byPass: number[] }) | null;
}

export interface RunsPage {
  runs: RunView[];
  /** The `before` of the next page. */
  next: number | null;
}

export interface ChildrenPage {
  run: RunDetails;
  children: MarkedChild[];
  /** The `after` of the next page. */
  next: number | null;
  /** An event stream that starts here misses nothing that this page lacks. */
  cursor: number;
}

export interface HistoryPage {
  child: ChildSummary;
  events: LoggedEvent[];
  /** The `from` of the next page. */
  next: number | null;
  /** The text of the step in flight, which is not in the log yet. */
  streaming: string;
}

export interface DiffPage {
  /** Null if the child left no branch or patch, or its branch is gone and was never merged. */
  diff: string | null;
  isCut: boolean;
}

export interface MergedPage {
  /** By git. */
  landed: MergedChild[];
  /** What the latest merge said of each child that it took up, such as why it left one out. */
  results: (MergeResult & { into: string })[];
}

export interface TableRow {
  id: string;
  stopReason: SubagentStopReason;
  /** Present if the row has an expected answer. */
  right?: boolean;
  /** On one line each, and cut if they are long. */
  cells: string[];
}

export interface TablePage {
  /** `chars` is about how long its cells are. */
  columns: { name: string; isAnswer: boolean; chars: number }[];
  /** The place of the first of `rows` among those that match. */
  from: number;
  rows: TableRow[];
  matched: number;
  /** How many tasks have a result. */
  total: number;
  /** False if it was asked for with `partial`, and some results have yet to be read. */
  isWhole: boolean;
  /** Null unless the run was started with `--expect`. */
  score: { wrong: number; lines: string[] } | null;
}

export interface ValuesPage {
  /** The most common, first. `filter` picks the rows that have the value. */
  values: { text: string; filter: string; count: number }[];
  distinct: number;
  matched: number;
}

export interface StreamEvents {
  /** The newest runs, and the one that is followed: at first, and whenever they change. */
  runs: RunsPage & { followed: RunDetails | null };
  /** Children that changed, as they are now, with their new marks only. */
  children: MarkedChild[];
  /** All has been sent. The server closes once its clients have hung up, or after a few seconds. */
  closing: Record<string, never>;
}

export interface Failure {
  error: { code: string; message: string };
}
