import { join, resolve } from 'node:path';
import type { FileRules } from '../../contract/policy.js';
import { attempt } from '../../util/errors.js';
import { digestOf, digestOfFile } from '../../util/files/digest.js';
import { readIfThere } from '../../util/files/io.js';
import { isWithin, load, realOrSame, repositoryOf } from '../../util/files/paths.js';
import { type Repository, repositoryAt } from '../../workspace/git/repository.js';
import { digestOfIndex } from '../../workspace/git/tracked.js';
import { Access } from '../../workspace/sandbox/access.js';
import { stampOf, statOf } from '../../workspace/sandbox/stamps.js';
import { isStandIn } from '../../workspace/sandbox/stand-ins.js';
import { walk } from '../../workspace/sandbox/walk.js';

/** All that a command may have read without naming it, at one moment. */
export interface RepositoryState {
  access: Access;
  /** Those that git does not ignore. A `stamp` also changes if a file is changed and then changed back. */
  files: Map<string, { digest: string | undefined; stamp: string }>;
  /** HEAD and the index. */
  git: string;
  digest: string;
}

/** The supervisor does nothing else while it reads them. */
const MAX_FILES = 50_000;
const EXECUTABLE = 0o100;

/** Of the repository around `cwd`, or of that folder if there is none. Nothing if it has too many files. */
export function repositoryState(cwd: string, rules: FileRules, leftOut: string[]): RepositoryState | undefined {
  const folder = realOrSame(cwd);
  const access = new Access({ cwd: repositoryOf(folder) ?? folder, sandbox: 'read-only', rules });
  const files: RepositoryState['files'] = new Map();
  const lines: string[] = [];
  const add = (path: string, real: string): void => {
    const stats = statOf(real);
    const digest = digestOfFile(real);
    files.set(path, { digest, stamp: stampOf(stats) });
    lines.push(`${access.show(path)} ${access.show(real)} ${digest} ${(stats?.mode ?? 0) & EXECUTABLE}`);
  };
  const skipped = (why: string, path: string): void => void (why === 'link' && add(path, realOrSame(path)));
  // The second is entered only if git ignores it.
  for (const start of [access.root, folder]) {
    if (holdsFiles(files, start)) continue;
    for (const { path, real } of walk(access, start, { skipped })) {
      if (files.size >= MAX_FILES) return undefined;
      if (!leftOut.includes(real) && !isStandIn(path)) add(path, real);
    }
  }
  const repository = repositoryAt(access.root);
  const git = repository ? digestOf([headOf(repository), digestOfIndex(repository)]) : '';
  return { access, files, git, digest: digestOf([git, lines]) };
}

/** The paths at which two states differ, or have differed. */
export function differingPaths(before: RepositoryState, after: RepositoryState): string[] {
  const all = new Set([...before.files.keys(), ...after.files.keys()]);
  return [...all].filter((path) => JSON.stringify(before.files.get(path)) !== JSON.stringify(after.files.get(path)));
}

/** Of the ignored files that a glob or an ignored folder stands for. Nothing if it is neither, or is outside the repository. */
export function digestOfIgnored({ access, files }: RepositoryState, cwd: string, word: string): string | undefined {
  const { base, glob } = (load('picomatch') as typeof import('picomatch')).scan(word);
  const folder = realOrSame(resolve(cwd, base));
  if (!isWithin(access.root, folder) || access.isHidden(folder) || /(^|\/)(\.git|node_modules)(\/|$)/.test(base))
    return undefined;
  if (!glob && (!statOf(folder)?.isDirectory() || holdsFiles(files, folder))) return undefined;
  const { globSync } = load('tinyglobby') as typeof import('tinyglobby');
  const options = {
    cwd: folder,
    dot: !glob,
    ignore: ['**/.git', '**/node_modules', '../**'],
    expandDirectories: false,
  };
  const found = (attempt(() => globSync(glob || '**', options)) ?? []).sort();
  const ignored = found.map((path) => join(folder, path)).filter((path) => !files.has(path) && !access.isHidden(path));
  // Their times will do: there may be very many, and large ones.
  return digestOf(ignored.map((path) => `${access.show(path)} ${stampOf(statOf(path))}`));
}

function holdsFiles(files: RepositoryState['files'], folder: string): boolean {
  for (const path of files.keys()) if (isWithin(folder, path)) return true;
  return false;
}

/** Its branch and commit, from git's own files. A reftable is not read, so any change to one counts. */
function headOf({ gitDir, commonDir }: Repository): string[] {
  const head = readIfThere(join(gitDir, 'HEAD')).trim();
  const ref = /^ref: (.+)/.exec(head)?.[1];
  const packed = (): string | undefined =>
    readIfThere(join(commonDir, 'packed-refs'), Number.POSITIVE_INFINITY)
      .split('\n')
      .find((line) => line.endsWith(` ${ref}`))
      ?.split(' ')[0];
  const commit = ref && (readIfThere(join(commonDir, ref)).trim() || packed());
  return [head, commit ?? '', ...[gitDir, commonDir].map((each) => readIfThere(join(each, 'reftable', 'tables.list')))];
}
