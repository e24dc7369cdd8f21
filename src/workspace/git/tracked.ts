import { spawnSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { baseEnvironment } from '../../process/environment.js';
import { inside, repositoryOf, slashed } from '../../util/files/paths.js';
import { findGit } from './git.js';
import { repositoryAt } from './repository.js';

let last: { stamp: string; paths: Set<string> } | undefined;

/** Tells whether git tracks a path in this folder's repository, or anything below it. Git is run once for each index. */
export function trackedIn(folder: string): (path: string) => boolean {
  const top = repositoryOf(folder);
  const gitDir = top && repositoryAt(top)?.gitDir;
  const index = gitDir && statSync(join(gitDir, 'index'), { throwIfNoEntry: false });
  if (!top || !index) return () => false;
  const stamp = [top, index.ino, index.mtimeMs, index.size].join();
  return (path) => {
    if (last?.stamp !== stamp) last = { stamp, paths: list(top, gitDir) };
    return last.paths.has(slashed(path.slice(inside(top, '').length)));
  };
}

function list(top: string, gitDir: string): Set<string> {
  // A repository's settings could otherwise name a program to run, or fetch from somewhere.
  const args = [`--git-dir=${gitDir}`, `--work-tree=${top}`, '-c', 'core.fsmonitor=false', 'ls-files', '-z'];
  const env = { ...baseEnvironment(), GIT_ALLOW_PROTOCOL: 'none' };
  const { stdout } = spawnSync(findGit() ?? 'git', args, {
    cwd: top,
    env,
    encoding: 'utf8',
    maxBuffer: 2 ** 28,
    timeout: 30_000,
  });
  const paths = new Set<string>();
  for (const file of stdout?.split('\0') ?? [])
    for (let path = file; path && !paths.has(path); path = path.slice(0, Math.max(0, path.lastIndexOf('/'))))
      paths.add(path);
  return paths;
}
