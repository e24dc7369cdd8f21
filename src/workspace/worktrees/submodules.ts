import { existsSync } from 'node:fs';
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { type Git, toText } from '../git/git.js';
import { repositoryAt } from '../git/repository.js';

/**
 * A submodule's folder starts empty in a worktree, and git would overlook what a child then writes there. Those files
 * replace the submodule only if the child has taken it out of `.gitmodules`.
 */
export async function filledSubmodules(git: Git, env: Record<string, string>): Promise<string[]> {
  const { top } = git.repository;
  const file = join(top, '.gitmodules');
  if (!existsSync(file)) return [];
  const listed = [...(await readFile(file, 'utf8')).matchAll(/^\s*path\s*=\s*"?(.*?)"?\s*$/gm)].map(([, path]) => path);
  const filled: string[] = [];
  for (const entry of await git.list(['ls-files', '-z', '--stage'], { env })) {
    const path = entry.slice(entry.indexOf('\t') + 1);
    const names = entry.startsWith('160000') ? await readdir(join(top, toText(path))).catch((): string[] => []) : [];
    if (names.includes('.git')) await requireNoWorkIn(git, toText(path));
    else if (names.length > 0 && listed.includes(toText(path)))
      throw new Error(`files were written into the submodule ${toText(path)}, and would take its place on the branch`);
    else if (names.length > 0) filled.push(path);
  }
  return filled;
}

/** Our branch can hold only a submodule's commit id, and the submodule's own repository goes with the worktree. */
async function requireNoWorkIn(git: Git, path: string): Promise<void> {
  const repository = repositoryAt(join(git.repository.top, path));
  const inner = repository && (await git.open(repository));
  const hasWork =
    !inner ||
    (await inner.run(['status', '--porcelain', '--ignore-submodules=none'])) ||
    (await inner.run([
      'rev-list',
      '-1',
      'HEAD',
      '--branches',
      '--glob=refs/stas[h]',
      '--not',
      '--remotes',
      '--tags',
      ...(await pinned(git, inner, path)),
    ]));
  if (hasWork)
    throw new Error(`the submodule ${path} has work that no branch here can hold. Commit and push it yourself`);
}

/** The commit that a submodule was checked out at, which may have been fetched by its id alone. */
async function pinned(git: Git, inner: Git, path: string): Promise<string[]> {
  const first = (await git.run(['reflog', '--format=%H', 'HEAD'])).split('\n').at(-1);
  const commit = first && (await git.lookUp(`${first}:${path}`));
  return commit && (await inner.lookUp(`${commit}^{commit}`)) ? [commit] : [];
}
