// What the HTTP API answers with. The page is written against these same types.

import type { RunBudget } from '../../contract/budget.js';
import type { ChildSummary } from '../../contract/child.js';
import type { LoggedEvent } from '../../contract/log.js';
import type { MarkedChild } from '../../contract/mark.js';
import type { RunStatusState } from '../../contract/run-status.js';

/** A list of runs counts no further, so that it costs the same however large they are. */
export const MAX_COUNTED = 1000;

/** A longer diff is cut. */
export const MAX_DIFF_CHARS = 1_000_000;

export interface RunView {
  id: string;
  createdAt: number;
  label: string;
  state: RunStatusState;
  children: number | null;
  budget: RunBudget;
  /** Null if none was set for the run, and no process is at work on it. */
  concurrency: number | null;
  /** Why its work is held up just now: a sentence for each cause. */
  holdups: string[];
}

export interface RunsPage {
  runs: RunView[];
  /** The `before` of the next page. */
  next: number | null;
}

export interface ChildrenPage {
  run: RunView;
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
  /** Null if the child left no branch or patch, or its branch is gone and never landed. */
  diff: string | null;
  isCut: boolean;
}

export interface StreamEvents {
  /** The newest runs, and the one that is followed: at first, and whenever they change. */
  runs: RunsPage & { followed: RunView | null };
  /** Children that changed, as they are now, with their new marks only. */
  children: MarkedChild[];
  /** All has been sent. The server closes once its clients have hung up, or after a few seconds. */
  closing: Record<string, never>;
}

export interface Failure {
  error: { code: string; message: string };
}
