import { readFile, rm } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import type { Git } from '../git/git.js';
import { type Repository, repositoryAt } from '../git/repository.js';

/** Makes a worktree with no files, in place of any that is there. A collision with another process is tried again. */
export async function register(git: Git, top: string, commit: string, tries = 6): Promise<Repository> {
  await unregister(git, top);
  await rm(top, { recursive: true, force: true });
  try {
    await git.run(['worktree', 'add', '--quiet', '--detach', '--no-checkout', top, commit]);
  } catch (error) {
    if (tries === 1) throw error;
    await delay(20 + Math.random() * 100);
    return register(git, top, commit, tries - 1);
  }
  const worktree = repositoryAt(top);
  if (!worktree) throw new Error(`git made no worktree in ${top}.`);
  return worktree;
}

/** Makes git forget a worktree, even one that a crash left half made. Its files stay. */
export async function unregister(git: Git, top: string): Promise<void> {
  const entry = join(git.repository.commonDir, 'worktrees', basename(top));
  const owner = await readFile(join(entry, 'gitdir'), 'utf8').catch(() => '');
  const isOurs = !owner.trim() || basename(join(owner.trim(), '../..')) === 'worktrees';
  if (isOurs) await rm(entry, { recursive: true, force: true });
}
