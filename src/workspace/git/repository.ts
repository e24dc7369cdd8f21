import { lstatSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { readIfThere } from '../../util/files/io.js';
import { realPath } from '../../util/files/paths.js';

export interface Repository {
  top: string;
  /** Holds this working tree's HEAD and index. */
  gitDir: string;
  /** Holds the objects and branches that all working trees share. */
  commonDir: string;
}

/** A command can write a `.git` file that names anyone's repository, so that repository must point back here. */
export function repositoryAt(top: string): Repository | undefined {
  const entry = join(top, '.git');
  const pointer = (file: string, from: string, pattern = /^(.+)$/m): string | undefined => {
    const path = pattern.exec(readIfThere(file))?.[1]?.trim();
    return path && realPath(resolve(from, path));
  };
  const isFolder = lstatSync(entry, { throwIfNoEntry: false })?.isDirectory();
  const gitDir = isFolder ? entry : pointer(entry, top, /^gitdir: (.+)$/m);
  if (!gitDir) return undefined;

  const commonDir = pointer(join(gitDir, 'commondir'), gitDir);
  const isOwn = commonDir
    ? commonDir === dirname(dirname(gitDir)) && pointer(join(gitDir, 'gitdir'), gitDir) === entry
    : isFolder || pointer(join(gitDir, 'config'), gitDir, /^\s*worktree = (.+)$/m) === top;
  return isOwn ? { top, gitDir, commonDir: commonDir ?? gitDir } : undefined;
}
