import * as z from 'zod';
import { duration, strictObject } from './parse.js';

export const mergeOptionsSchema = strictObject({
  /** The branch. It is made from HEAD if it does not exist. */
  into: z.string().min(1),
  /** What the merged tree must pass. By default, the checks of the tasks that are being merged. */
  check: z.string().regex(/\S/, 'Expected some text').optional(),
  checkTimeout: duration.optional(),
  /** With false, no child is started to mend a conflict or a failure. */
  fix: z.boolean().optional(),
  /** The children to merge, of any depth. By default, the run's top-level tasks. */
  ids: z.array(z.string()).optional(),
});

/** What a person or a program may ask for besides. A model and a script may not. */
export const userMergeSchema = strictObject({
  ...mergeOptionsSchema.shape,
  /** Labels or ids. Of the tasks that would be merged, it takes only these, or all but these. */
  only: z.array(z.string()).optional(),
  except: z.array(z.string()).optional(),
  /** Then pushes the branch, and opens a draft pull request with `gh` or updates the open one. */
  pr: z.boolean().optional(),
});

export type MergeOptions = z.input<typeof userMergeSchema>;
export type ParsedMergeOptions = z.output<typeof userMergeSchema>;

export const MERGE_STATUSES = ['merged', 'conflict', 'check-failed', 'skipped'] as const;

export interface MergeResult {
  id: string;
  label: string;
  status: (typeof MERGE_STATUSES)[number];
  /** If it is `merged`: its commit on the target. */
  commit?: string;
  /** The task's own branch, if that was kept. */
  branch?: string;
  /** The child that was asked to mend it. */
  mender?: string;
  /** Why it was not merged, or why these very edits were not needed. */
  diagnostic: string | null;
}

/** A child whose edits are on a branch that they were merged into. */
export interface MergedChild {
  id: string;
  branch: string;
  commit: string;
  /** The child whose fix is a part of that commit. */
  mender?: string;
}

/** What came of the latest `pr` of a run. */
export interface PullRequest {
  /** Null if there was nothing to send, or that failed. */
  url: string | null;
  status: 'opened' | 'updated' | 'skipped' | 'failed';
  diagnostic: string | null;
}
