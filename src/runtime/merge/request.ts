import type { ParsedMergeOptions } from '../../contract/merge.js';

export interface MergeRequest extends ParsedMergeOptions {
  run: string;
  /** The child that asks. `check` runs in its folder, in place of the config's. */
  asker?: string;
  /** For a model under a sandbox, which may not move the user's own branches. */
  onlyOurBranches?: boolean;
  /** This merge has been done, and is only repeated to see whether what it said still holds. No mender is paid for. */
  onlyVerifies?: boolean;
  /** Someone asked for this merge, so a task that a mender has failed on gets a new one. */
  triesAgain?: boolean;
  signal?: AbortSignal;
}
