import { existsSync } from 'node:fs';
import { lstat, readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { realPath } from '../../util/files/paths.js';
import { repositoryAt } from '../git/repository.js';

/** Removes these runs' worktrees, git's entries for them, and the files that were kept beside them. Branches stay. */
export async function removeLeftovers(state: string, runs: string[]): Promise<void> {
  const home = join(realPath(state), 'worktrees');
  const removed = new Set(runs);
  for (const name of existsSync(home) ? await readdir(home) : []) {
    // Each name begins with a child's id, which begins with its run's.
    if (!removed.has(name.split('-')[0] ?? '')) continue;
    const path = join(home, name);
    const worktree = (await lstat(path)).isDirectory() ? repositoryAt(path) : undefined;
    if (worktree && worktree.gitDir !== worktree.commonDir) await rm(worktree.gitDir, { recursive: true, force: true });
    await rm(path, { recursive: true, force: true });
  }
}
