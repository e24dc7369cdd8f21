// What a worktree knows of the checkout that it stands in for.
import { join } from 'node:path';
import { readIfThere } from '../../util/files/io.js';
import { isWithin, repositoryOf } from '../../util/files/paths.js';
import { escapeRegExp } from '../../util/text.js';
import { type Repository, repositoryAt } from '../git/repository.js';

export interface Origin {
  /** The top of the user's checkout. */
  checkout: string;
  /** The worktrees that this one was made from, if its child's parent had one. */
  parents: string[];
  /** The worktree's `node_modules` and Python environments, by their paths from its top. */
  environments: string[];
  /** Folders of the checkout that links in those lead to, and where in the worktree a sandbox shows each. */
  borrowed: { source: string; at: string }[];
  /** Folders of the checkout that mean themselves and not the worktree's copy, such as a toolchain installed there. */
  shared: string[];
  /** It has a Python environment of its own, whose files name the worktree's real path. */
  hasOwnVenv: boolean;
  /** Its commands share no cache with those of any other worktree. */
  isCold: boolean;
}

export type Worktree = Origin & Repository;

/** In git's own folder, which no sandboxed child can write. */
export const originFileOf = ({ gitDir }: Repository): string => join(gitDir, 'offshoot-origin.json');

/** Beside a worktree, for what its commands need and must not find among its files. */
export const extrasOf = (top: string): string => `${top}.extras`;

/** The worktree of ours that a folder is in. */
export function worktreeAround(folder: string): Worktree | undefined {
  const top = repositoryOf(folder);
  const repository = top && repositoryAt(top);
  // A `.git` folder in the worktree itself may be a child's work.
  if (!repository || isWithin(repository.top, repository.gitDir)) return undefined;
  const text = readIfThere(originFileOf(repository));
  const origin: Origin | undefined = text ? JSON.parse(text) : undefined;
  const isTrue = origin && repositoryAt(origin.checkout)?.commonDir === repository.commonDir;
  return isTrue ? { ...origin, ...repository } : undefined;
}

/** Pairs of a folder and the one that takes its place. */
export type Moves = [from: string, to: string][];

/** From the checkout to the worktree. The worktree and our other folders may themselves lie in the checkout. */
export function movesInto({ top, checkout, parents, shared, commonDir }: Worktree, staying: string[] = []): Moves {
  const same = [top, extrasOf(top), commonDir, ...shared, ...staying].filter((path) => !isWithin(path, checkout));
  return [
    ...same.map((path): Moves[0] => [path, path]),
    ...[checkout, ...parents].map((from): Moves[0] => [from, top]),
  ];
}

const longestFirst = (moves: Moves): Moves => moves.toSorted(([a], [b]) => b.length - a.length);

export function movePath(path: string, moves: Moves): string {
  const [from, to] = longestFirst(moves).find(([folder]) => isWithin(folder, path)) ?? ['', ''];
  return to + path.slice(from.length);
}

/** Moves each absolute path in a text. */
export function moveText(text: string, moves: Moves): string {
  if (!moves.some(([from]) => text.includes(from))) return text;
  const folders = longestFirst(moves).map(([from]) => escapeRegExp(from));
  const start = '(?:(?<![\\w./~})*-]|[\\w})]")|(?<=file://|(?:^|\\s)-[A-Za-z]))';
  return text.replace(new RegExp(`${start}(?:${folders.join('|')})(?![\\w.+@-]|/\\.\\./)`, 'g'), (path) =>
    movePath(path, moves),
  );
}
