import { readFile, rm } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import type { Git } from '../git/git.js';

/** Other processes are not in our queue, so a collision with one is tried again. */
export async function register(git: Git, top: string, commit: string, tries = 6): Promise<void> {
  try {
    await git.run(['worktree', 'add', '--quiet', '--detach', '--no-checkout', top, commit]);
  } catch (error) {
    if (tries === 1) throw error;
    await unregister(git, top);
    await delay(20 + Math.random() * 100);
    await register(git, top, commit, tries - 1);
  }
}

/** Unlike `git worktree remove`, this also clears away one that a crash left half made. */
export async function unregister(git: Git, top: string): Promise<void> {
  const entry = join(git.repository.commonDir, 'worktrees', basename(top));
  const owner = await readFile(join(entry, 'gitdir'), 'utf8').catch(() => '');
  const isOurs = !owner.trim() || basename(join(owner.trim(), '../..')) === 'worktrees';
  for (const folder of isOurs ? [entry, top] : [top]) await rm(folder, { recursive: true, force: true });
}
