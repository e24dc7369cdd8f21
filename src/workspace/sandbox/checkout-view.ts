// On Linux a confined command sees its worktree at the path of the user's checkout. So every path that an environment,
// a cache or a prompt holds leads to the child's files.
import { existsSync, mkdirSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';
import { attempt } from '../../util/errors.js';
import { entriesOf, readIfThere } from '../../util/files/io.js';
import { isWithin, realOrSame } from '../../util/files/paths.js';
import { extrasOf, type Moves, movePath, type Worktree } from './origin.js';

const OURS = '/run/offshoot';

/** Where a sandbox shows the folders that it does not show at their own paths. */
export function movesOf(worktree: Worktree | undefined, cacheHome: string | undefined): Moves {
  const caches: Moves = cacheHome ? [[cacheHome, `${OURS}/caches`]] : [];
  if (!worktree) return caches;
  const { top, checkout, commonDir } = worktree;
  return [[top, checkout], [commonDir, `${OURS}/git`], [extrasOf(top), `${OURS}/extras`], ...caches];
}

/**
 * The mounts that go on top of a worktree's own. `wanted` are paths of the checkout that commands may read, and `root`
 * is the child's folder.
 */
export function mountsOnWorktree(worktree: Worktree, root: string, wanted: string[], moves: Moves): string[] {
  const { top, checkout, borrowed, hasOwnVenv } = worktree;
  const shown = (path: string): string => movePath(path, moves);
  // A child may have removed such a folder, or made it a link.
  const packages = borrowed.flatMap(({ source, at }) => {
    const place = join(top, at);
    const isBehindLink = at.endsWith(`${sep}node_modules`);
    const cover = isBehindLink ? dirname(place) : place;
    if (!isPlainFolder(cover)) return [];
    return [
      ...(isBehindLink ? ['--tmpfs', shown(cover), ...linksBack(source, cover, moves)] : []),
      '--ro-bind-try',
      source,
      shown(place),
    ];
  });
  const lent = wanted.flatMap((path) => {
    const place = movePath(path, [[checkout, top]]);
    const isFree = statSync(path).isDirectory() && entriesOf(place).length === 0;
    return !isWithin(root, place) || (isFree && makeFolder(place)) ? ['--ro-bind', path, path] : [];
  });
  return [
    ...packages,
    ...lent,
    ...(root === top ? gitPointers(worktree, moves) : []),
    ...(hasOwnVenv ? realPathLink(worktree, root) : []),
  ];
}

/** pnpm links an installed package to the repository's own by a relative path, which must lead to the child's copy. */
function linksBack(source: string, cover: string, moves: Moves): string[] {
  const names = existsSync(join(source, '.pnpm')) ? entriesOf(join(cover, '../..')).map(({ name }) => name) : [];
  return names
    .filter((name) => name !== 'node_modules')
    .flatMap((name) => ['--symlink', `../../${name}`, join(movePath(cover, moves), name)]);
}

const isPlainFolder = (path: string): boolean =>
  realOrSame(path) === path && (statSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false);

function makeFolder(path: string): boolean {
  if (realOrSame(path) === path) attempt(() => mkdirSync(path, { recursive: true }));
  return isPlainFolder(path);
}

function extraFile(top: string, name: string, text: string): string {
  const file = join(extrasOf(top), name);
  mkdirSync(dirname(file), { recursive: true });
  if (readIfThere(file) !== text) writeFileSync(file, text);
  return file;
}

/** A worktree and its folder in the repository name each other. */
function gitPointers({ top, checkout, gitDir }: Worktree, moves: Moves): string[] {
  const shown = movePath(gitDir, moves);
  return [
    ...['--ro-bind', extraFile(top, 'dot-git', `gitdir: ${shown}\n`), join(checkout, '.git')],
    ...['--ro-bind', extraFile(top, 'gitdir', `${checkout}/.git\n`), join(shown, 'gitdir')],
  ];
}

/** Makes the worktree's real path lead to it too. That path is usually in the checkout's state folder. */
function realPathLink({ top, checkout }: Worktree, root: string): string[] {
  const link = ['--symlink', checkout, top];
  const home = movePath(dirname(top), [[checkout, top]]);
  if (!isWithin(checkout, top) || !isWithin(root, home)) return link;
  if (!makeFolder(home)) return [];
  const shown = join(checkout, relative(top, home));
  return ['--tmpfs', shown, '--ro-bind', extraFile(top, 'ignore-all', '*\n'), join(shown, '.gitignore'), ...link];
}
