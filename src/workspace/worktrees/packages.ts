import { existsSync, mkdirSync, readlinkSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { entriesOf } from '../../util/files/io.js';
import { isWithin, realPath } from '../../util/files/paths.js';
import { type Git, toText } from '../git/git.js';
import type { Repository } from '../git/repository.js';
import { borrowedBy, borrowedFileOf } from '../sandbox/toolchains.js';

/** Tools write to these, and a package manager would take them for the truth about this folder. */
const NOT_LINKED = /^\.(cache|tmp|vite.*|package-lock\.json|modules\.yaml|yarn-(integrity|state\.yml))$/;

/**
 * Gives a worktree each `node_modules` of the checkout that it came from, as a folder of links. A link to one of the
 * repository's own packages then leads to the worktree's copy, which has the child's edits. Says whether there was any.
 */
export async function linkPackages(origin: Git, worktree: Repository): Promise<boolean> {
  const { top } = origin.repository;
  const manifests = await origin.list(['ls-files', '-z', '--', ':(glob)**/package.json']);
  const homes = new Set(['.', ...manifests.map((file) => dirname(toText(file)))]);
  const borrowed = borrowedBy(top);

  function mirror(from: string, to: string): void {
    mkdirSync(to);
    for (const entry of entriesOf(from)) {
      const [source, link] = [join(from, entry.name), join(to, entry.name)];
      if (NOT_LINKED.test(entry.name)) continue;
      if (entry.isDirectory() && /^(@|\.bin$)/.test(entry.name)) mirror(source, link);
      else if (!entry.isSymbolicLink()) symlinkSync(source, link, 'junction');
      else {
        const target = resolve(from, readlinkSync(source));
        symlinkSync(isWithin(top, target) ? relative(from, target) : target, link);
      }
    }
  }

  const before = borrowed.length;
  for (const home of homes) {
    const [from, into] = [join(top, home, 'node_modules'), join(worktree.top, home)];
    const isFree =
      existsSync(into) && realPath(into) === into && !entriesOf(into).some(({ name }) => name === 'node_modules');
    if (!existsSync(from) || !isFree || basename(realPath(from)) !== 'node_modules') continue;
    mirror(from, join(into, 'node_modules'));
    borrowed.push(from);
  }
  if (borrowed.length > 0) writeFileSync(borrowedFileOf(worktree), borrowed.join('\n'));
  return borrowed.length > before;
}
