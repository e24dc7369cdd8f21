import { existsSync } from 'node:fs';
import { lstat, readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { realPath } from '../../util/files/paths.js';
import { repositoryAt } from '../git/repository.js';

/** Removes these runs' worktrees, git's entries for them, and the files that were kept beside them. Branches stay. */
export function removeLeftovers(state: string, runs: string[]): Promise<void> {
  const removed = new Set(runs);
  // Each name begins with a child's id, which begins with its run's.
  return removeFrom(join(realPath(state), 'worktrees'), (name) => removed.has(name.split('-')[0] ?? ''));
}

/** The reaper calls this for a scratch worktree. */
export const cleanUp = ({ home, id }: { home: string; id: string }): Promise<void> =>
  removeFrom(home, (name) => name.startsWith(id));

async function removeFrom(home: string, isLeftOver: (name: string) => boolean): Promise<void> {
  for (const name of existsSync(home) ? (await readdir(home)).filter(isLeftOver) : []) {
    const path = join(home, name);
    const worktree = (await lstat(path)).isDirectory() ? repositoryAt(path) : undefined;
    if (worktree && worktree.gitDir !== worktree.commonDir) await rm(worktree.gitDir, { recursive: true, force: true });
    await rm(path, { recursive: true, force: true });
  }
}
