// A confined command reads the user's packages through links. Some tools write among them, as `vitest --typecheck` does.

import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { FileRules } from '../../contract/policy.js';
import { replaceFile } from '../../util/files/io.js';
import { realPath } from '../../util/files/paths.js';
import { type Worktree, worktreeAround } from '../sandbox/origin.js';
import { isVenv } from '../sandbox/python.js';
import { Environments } from './environments.js';
import { settleIn } from './prepare.js';

const REFUSED = /EROFS|EPERM|read-only file system|not permitted/i;
const AMONG_PACKAGES = /node_modules|site-packages/;

export const COPIES_NOTE =
  'A command could not write among the installed packages. Worktrees have their own copies from now on, so it can be run again.';

/** It is a file, so that a merge in another process finds it too. */
const markOf = ({ commands }: FileRules): string | undefined => commands && join(commands.cacheHome, 'copy-packages');

export const copiesPackages = (rules: FileRules): boolean => existsSync(markOf(rules) ?? '');

/** If a failed command could not write to linked packages, has worktrees get copies. Says whether that was so. */
export function noteRefusedWrite(output: string, worktree: Worktree | undefined, rules: FileRules): boolean {
  const mark = markOf(rules);
  if (!mark || !worktree?.borrowed.length) return false;
  if (!output.split('\n').some((line) => REFUSED.test(line) && AMONG_PACKAGES.test(line))) return false;
  mkdirSync(dirname(mark), { recursive: true, mode: 0o700 });
  writeFileSync(mark, '');
  return true;
}

/** By their tops, since children may share a worktree. */
const copying = new Map<string, Promise<void>>();

/** Comes before each command, for a worktree that was made with links. */
export async function copyPackagesIfNeeded(cwd: string, rules: FileRules): Promise<void> {
  const worktree = copiesPackages(rules) ? worktreeAround(realPath(cwd)) : undefined;
  if (!worktree?.borrowed.length) return;
  const { top } = worktree;
  if (!copying.has(top))
    copying.set(
      top,
      replaceLinks(worktree).finally(() => copying.delete(top)),
    );
  await copying.get(top);
}

async function replaceLinks({ top, gitDir, commonDir, ...origin }: Worktree): Promise<void> {
  const bringer = new Environments(origin.checkout, top);
  for (const path of origin.environments) {
    const folder = join(top, path);
    // A child may have removed it, or made it a link.
    if (realPath(folder) !== folder || !existsSync(folder)) continue;
    const hidesItself = existsSync(join(folder, '.gitignore'));
    await rm(folder, { recursive: true });
    await bringer.copy(path);
    if (hidesItself) replaceFile(join(folder, '.gitignore'), () => '*\n');
  }
  const hasOwnVenv = origin.environments.some((path) => isVenv(join(top, path)));
  settleIn({ top, gitDir, commonDir }, { ...origin, borrowed: [], hasOwnVenv });
}
