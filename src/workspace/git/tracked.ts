import { spawnSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { baseEnvironment } from '../../process/environment.js';
import { digestOf } from '../../util/files/digest.js';
import { inside, repositoryOf, slashed } from '../../util/files/paths.js';
import { findGit } from './git.js';
import { type Repository, repositoryAt } from './repository.js';

interface Index {
  stamp: string;
  /** The tracked files, and the folders above them. */
  paths: Set<string>;
  digest: string;
}

let last: Index | undefined;

/** Tells whether git tracks a path in this folder's repository, or anything below it. */
export function trackedIn(folder: string): (path: string) => boolean {
  const top = repositoryOf(folder);
  const repository = top && repositoryAt(top);
  if (!repository) return () => false;
  let index: Index | undefined;
  return (path) => {
    index ??= indexOf(repository);
    return index.paths.has(slashed(path.slice(inside(top, '').length)));
  };
}

/** Of what is staged. Unlike the index file, it stays the same when `git status` only refreshes times. */
export const digestOfIndex = (repository: Repository): string => indexOf(repository).digest;

/** Git is run once for each version of the index file. */
function indexOf(repository: Repository): Index {
  const stats = statSync(join(repository.gitDir, 'index'), { throwIfNoEntry: false });
  const stamp = [repository.top, stats?.ino, stats?.mtimeMs, stats?.size].join();
  if (last?.stamp === stamp) return last;
  const entries = stats ? list(repository) : '';
  const paths = new Set<string>();
  for (const entry of entries.split('\0')) {
    const file = entry.slice(entry.indexOf('\t') + 1);
    for (let path = file; path && !paths.has(path); path = path.slice(0, Math.max(0, path.lastIndexOf('/'))))
      paths.add(path);
  }
  last = { stamp, paths, digest: digestOf(entries) };
  return last;
}

function list({ top, gitDir }: Repository): string {
  // A repository's settings could otherwise name a program to run, or fetch from somewhere.
  const args = [`--git-dir=${gitDir}`, `--work-tree=${top}`, '-c', 'core.fsmonitor=false', 'ls-files', '--stage', '-z'];
  const env = { ...baseEnvironment(), GIT_ALLOW_PROTOCOL: 'none' };
  const { stdout } = spawnSync(findGit() ?? 'git', args, {
    cwd: top,
    env,
    encoding: 'utf8',
    maxBuffer: 2 ** 28,
    timeout: 30_000,
  });
  return stdout ?? '';
}
