import type { Config } from '../config/schema.js';
import { Processes } from '../process/processes.js';
import { dropKeptCommits } from '../runtime/merge/kept-commits.js';
import { collectGarbage, type GcOptions, type GcReport } from '../store/gc.js';
import { removeLeftovers } from '../workspace/worktrees/leftovers.js';

export type { GcReport };

interface Options extends Omit<GcOptions, 'removeFiles' | 'removeSessions'> {
  /** It is needed only to find the agents whose sessions are to be removed. */
  loadConfig(): Promise<Config>;
  onProblem(text: string): void;
}

/** Removes old runs from a state folder, with their worktrees, their merged tasks' own commits and their agents' sessions. */
export async function removeOldRuns(folder: string, { loadConfig, onProblem, ...options }: Options): Promise<GcReport> {
  const processes = new Processes();
  try {
    return await collectGarbage(folder, {
      ...options,
      async removeFiles(runs, folders) {
        await removeLeftovers(folder, runs);
        await dropKeptCommits(processes, runs, folders);
      },
      async removeSessions(checkpoints) {
        const { removeSessions } = await import('../../providers/external/sessions.js');
        for (const problem of await removeSessions(checkpoints, { config: await loadConfig(), processes }))
          onProblem(problem);
      },
    });
  } finally {
    await processes.close();
  }
}
