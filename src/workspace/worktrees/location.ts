import { mkdir } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { invalid } from '../../contract/errors.js';
import { isWithin, realPath, repositoryOf, slashed } from '../../util/files/paths.js';
import { findGit, type Git } from '../git/git.js';
import { type Repository, repositoryAt } from '../git/repository.js';

export function repositoryFor(cwd: string): Repository {
  if (!findGit()) throw invalid('isolation: worktree needs git, which is not on the PATH.');
  const top = repositoryOf(realPath(cwd));
  const repository = top && repositoryAt(top);
  if (repository) return repository;
  const cause = top
    ? `${top}/.git is not that folder's own; try git worktree repair`
    : `${cwd} is in none; run git init`;
  throw invalid(`isolation: worktree needs a git repository, and ${cause}.`);
}

/** A child may have made that folder into a link, and a sandbox is drawn around wherever its folder leads. */
export async function folderIn(top: string, prefix: string): Promise<string> {
  const folder = join(top, prefix);
  if (!isWithin(top, realPath(folder)))
    throw new Error(`${prefix} has become a link that leads out of the repository.`);
  await mkdir(folder, { recursive: true });
  return folder;
}

export const prefixOf = (git: Git, cwd: string): string => slashed(relative(git.repository.top, realPath(cwd)));
