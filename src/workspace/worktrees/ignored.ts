import { existsSync } from 'node:fs';
import { lstat, mkdir, readdir, rename } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { upFrom } from '../../util/files/paths.js';
import { type Git, toText } from '../git/git.js';

export const IGNORED = '.ignored';

/** A command can make these again, and they are so large that keeping each child's would fill the disk. */
const CACHES = ['node_modules', '__pycache__'];
const CACHE_MARKS = ['CACHEDIR.TAG', 'pyvenv.cfg'];
const MAX_PORTABLE_BYTES = 8 * 2 ** 20;

/** Whether a file is the child's own, and has been saved in no other way. */
type IsLeft = (file: string) => boolean;

/** A worktree's ignored files, less caches, by their paths from its top. */
async function listIgnored(git: Git, isLeft: IsLeft): Promise<string[]> {
  const { top } = git.repository;
  const listed = await git.list([
    ...['ls-files', '-z', '--others', '--ignored', '--exclude-standard', '--', '.'],
    ...CACHES.map((name) => `:(exclude,glob)**/${name}/**`),
  ]);
  const marks = listed.filter((path) => CACHE_MARKS.includes(basename(path)));
  const caches = new Set(marks.map((mark) => dirname(join(top, toText(mark)))));
  return listed.filter((path) => {
    const file = join(top, toText(path));
    return !upFrom(file).some((folder) => caches.has(folder)) && isLeft(file);
  });
}

/** Moves those files out of a worktree that is about to go, into a new folder in `keep`. Says if there were any. */
export async function keepIgnored(git: Git, keep: string, isLeft: IsLeft): Promise<boolean> {
  const { top } = git.repository;
  const paths = await listIgnored(git, isLeft);
  // A folder for each turn, so that nothing is moved through a link that an earlier one left.
  const target = join(keep, String(existsSync(keep) ? (await readdir(keep)).length + 1 : 1));
  const within = (folder: string, path: string): Buffer =>
    Buffer.concat([Buffer.from(`${folder}/`), Buffer.from(path, 'latin1')]);
  for (const path of paths) {
    await mkdir(within(target, dirname(path)), { recursive: true });
    await rename(within(top, path), within(target, path));
  }
  return paths.length > 0;
}

export async function portableIgnored(git: Git, isLeft: IsLeft): Promise<string[]> {
  const files: string[] = [];
  let room = MAX_PORTABLE_BYTES;
  for (const path of await listIgnored(git, isLeft)) {
    const file = join(git.repository.top, toText(path));
    const stats = await lstat(file).catch(() => undefined);
    // Each file has a header in the patch as well.
    const size = stats?.isFile() ? stats.size + 500 : Number.POSITIVE_INFINITY;
    if (size > room) continue;
    files.push(file);
    room -= size;
  }
  return files;
}
