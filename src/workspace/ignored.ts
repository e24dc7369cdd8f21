import { existsSync } from 'node:fs';
import { mkdir, readdir, rename, rm } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { upFrom } from '../../workers/tools/paths.js';
import { type Git, toText } from './git.js';

/** The ending of the folder, beside a child's worktree, that holds what git ignored there. */
export const IGNORED = '.ignored';

/** What a command makes again, in such bulk that a copy for every child would fill the disk. */
const CACHES = ['node_modules', '__pycache__'];
const CACHE_MARKS = ['CACHEDIR.TAG', 'pyvenv.cfg'];

/** Moves the ignored files of a worktree that is about to go, less those `committed`, into a new folder in `keep`. */
export async function keepIgnored(git: Git, keep: string, committed: string[]): Promise<void> {
  const { top } = git.repository;
  const listed = await git.list([
    ...['ls-files', '-z', '--others', '--ignored', '--exclude-standard', '--', '.'],
    ...CACHES.map((name) => `:(exclude,glob)**/${name}/**`),
  ]);
  const marks = listed.filter((path) => CACHE_MARKS.includes(basename(path)));
  const caches = new Set(marks.map((mark) => dirname(join(top, toText(mark)))));
  const paths = listed.filter((path) => {
    const file = join(top, toText(path));
    return !committed.includes(file) && !upFrom(file).some((folder) => caches.has(folder));
  });
  // A folder for each turn, so that nothing is moved through a link that an earlier one left.
  const target = join(keep, String(existsSync(keep) ? (await readdir(keep)).length + 1 : 1));
  const within = (folder: string, path: string): Buffer =>
    Buffer.concat([Buffer.from(`${folder}/`), Buffer.from(path, 'latin1')]);
  for (const path of paths) {
    await mkdir(within(target, dirname(path)), { recursive: true });
    await rename(within(top, path), within(target, path));
  }
}

/** Removes what was kept for the children of these runs. */
export async function removeIgnored(state: string, runs: string[]): Promise<void> {
  const home = join(state, 'worktrees');
  for (const name of existsSync(home) ? await readdir(home) : []) {
    if (name.endsWith(IGNORED) && runs.includes(name.slice(0, name.lastIndexOf('-'))))
      await rm(join(home, name), { recursive: true, force: true });
  }
}
