import { existsSync } from 'node:fs';
import { copyFile, realpath, rm, stat, utimes } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import { isWithin, repositoryOf, slashed } from '../../util/files/paths.js';
import { type Git, toText } from '../git/git.js';
import { DENIED } from '../sandbox/locked-paths.js';
import { withIndex } from './scratch-index.js';
import { filledSubmodules } from './submodules.js';

export interface SnapshotOptions {
  /** A scratch file, so that the working tree's own index is never locked or changed. */
  index: string;
  /** Whether an untracked file is taken. */
  takes?(path: string): boolean;
  /** Takes the files of an untracked repository inside, which loses its `.git`. Otherwise they are left out. */
  flattens?: boolean;
  forced?: string[];
  /** Leaves out changes that need a filter which we do not run. Otherwise they are an error. */
  skipsUnfiltered?: boolean;
}

/** Stores a working tree as it is, less what git ignores, and gives the tree's id. */
export async function snapshot(git: Git, options: SnapshotOptions): Promise<string> {
  const { index, takes, flattens, forced = [], skipsUnfiltered } = options;
  const { top, gitDir } = git.repository;
  return withIndex(index, async (env) => {
    const update = async (flags: string[], paths: string[]): Promise<void> => {
      if (paths.length > 0)
        await git.run(['update-index', ...flags, '-z', '--stdin'], { env, input: `${paths.join('\0')}\0` });
    };
    await copyIndex(join(gitDir, 'index'), index);
    if (flattens) await revealHidden(git, env, update);
    // Unlike `git add`, these run nothing inside submodules, whose settings we have not seen.
    const changes = await git.list(['diff-files', '-z', '--name-status', '--ignore-submodules=dirty'], { env });
    const changed = (deleted: boolean): string[] =>
      changes.filter((_, n) => n % 2 && (changes[n - 1] === 'D') === deleted);
    await update(['--force-remove'], [...changed(true), ...(flattens ? await filledSubmodules(git, env) : [])]);

    const added: string[] = [];
    for (const path of await untracked(git, env, flattens)) {
      if (!takes || takes(join(top, toText(path)))) added.push(path);
    }
    for (const path of forced) {
      const isPlain =
        isWithin(top, path) && (await realpath(path).catch(() => '')) === path && (await stat(path)).isFile();
      if (isPlain && repositoryOf(dirname(path)) === top)
        added.push(Buffer.from(slashed(relative(top, path))).toString('latin1'));
    }
    const paths = [...changed(false), ...added];
    // Such a filter may encrypt, so a file that has not been through it must not be stored in git at all.
    const withheld = await git.unfiltered(paths, env);
    if (!skipsUnfiltered) await requireUnchanged(git, env, withheld);
    await update(
      ['--add', '--remove', '--replace'],
      paths.filter((path) => !withheld.has(path)),
    );
    return await git.run(['write-tree', '--missing-ok'], { env });
  });
}

async function requireUnchanged(git: Git, env: Record<string, string>, paths: Set<string>): Promise<void> {
  for (const path of paths) {
    const stored = await git.run(['rev-parse', '--quiet', '--verify', `:0:${toText(path)}`], { env, isQuery: true });
    if (stored && stored === (await git.run(['hash-object', '--', toText(path)], { env }))) continue;
    throw new Error(
      `${toText(path)} needs a filter from the repository's config, which Offshoot does not run. Commit them yourself`,
    );
  }
}

async function untracked(git: Git, env: Record<string, string>, flattens = false, tries = 16): Promise<string[]> {
  const paths = await git.list(['ls-files', '-z', '--others', '--exclude-standard', `--exclude=.git${DENIED}*`], {
    env,
  });
  const nested = paths.filter((path) => path.endsWith('/'));
  if (!flattens || nested.length === 0) return paths.filter((path) => !path.endsWith('/'));
  if (tries === 0) throw new Error(`${toText(nested.join(', '))} holds repositories that are nested too deeply`);
  for (const path of nested) await rm(join(git.repository.top, toText(path), '.git'), { recursive: true, force: true });
  return untracked(git, env, flattens, tries - 1);
}

/** A child can tell git to overlook a file's changes. Only what a sparse checkout has left out stays that way. */
async function revealHidden(
  git: Git,
  env: Record<string, string>,
  update: (flags: string[], paths: string[]) => Promise<void>,
): Promise<void> {
  const entries = (await git.list(['ls-files', '-z', '-v'], { env })).filter((entry) => /^[a-zS]/.test(entry));
  const hidden = entries.filter(
    (entry) => entry[0] === 'h' || existsSync(join(git.repository.top, toText(entry.slice(2)))),
  );
  for (const flag of ['--no-assume-unchanged', '--no-skip-worktree'])
    await update(
      [flag],
      hidden.map((entry) => entry.slice(2)),
    );
}

/** Git trusts a file's time only if the index is newer, so the copy must not look newer than it is. */
async function copyIndex(from: string, to: string): Promise<void> {
  const stats = await stat(from).catch(() => undefined);
  if (!stats) return;
  await copyFile(from, to);
  const seconds = Math.floor(stats.mtimeMs / 1000);
  await utimes(to, seconds, seconds);
}

/** Changes the working files, which are as in the tree `from`, to the tree `to`. Only those that differ are touched. */
export async function switchFiles(git: Git, index: string, from: string, to: string): Promise<void> {
  await withIndex(index, async (env) => {
    const differing = (filter: string): Promise<string[]> =>
      git.list([
        'diff-tree',
        '-r',
        '-z',
        '--name-only',
        '--no-renames',
        '--ignore-submodules',
        `--diff-filter=${filter}`,
        from,
        to,
      ]);
    for (const path of await differing('D')) await rm(join(git.repository.top, toText(path)), { force: true });
    const written = await differing('d');
    if (written.length === 0) return;
    await git.run(['read-tree', to], { env });
    await git.run(['checkout-index', '--force', '-z', '--stdin'], { env, input: `${written.join('\0')}\0` });
  });
}
