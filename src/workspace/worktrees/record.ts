import { resolve } from 'node:path';
import type { Artifact } from '../../contract/result.js';
import type { Repository } from '../git/repository.js';
import { folderIn } from './location.js';
import { writtenSince } from './prepare.js';

/** Stored beside a worktree while it may hold edits that are not on a branch yet. */
export interface WorktreeRecord {
  worktree: Repository;
  /** The child's folder, from the top. */
  prefix: string;
  /** The commits that the child's first turn and this turn began from. */
  base: string;
  start: string;
  /** Untracked files from before this time were put there for the child, and are not its work. */
  readyAt?: number;
}

export const folderOf = ({ worktree, prefix }: WorktreeRecord): Promise<string> => folderIn(worktree.top, prefix);

export const pathsOf = ({ worktree, prefix }: WorktreeRecord, reported: readonly Artifact[]): string[] =>
  reported.flatMap((each) => (each.type === 'file' ? resolve(worktree.top, prefix, each.path) : []));

export function leftBeside({ readyAt }: WorktreeRecord, saved: string[]): (file: string) => boolean {
  const skipped = new Set(saved);
  return (file) => !skipped.has(file) && writtenSince(readyAt)(file);
}
