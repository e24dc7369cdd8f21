import { SubagentError } from './errors.js';
import type { MergeResult } from './merge.js';

/** The merge is done, and these are its results, but its pull request could not be made. */
export class PullRequestError extends SubagentError {
  override name = 'PullRequestError';

  constructor(
    message: string,
    readonly results: MergeResult[],
  ) {
    super('NOT_SENT', message);
  }
}
