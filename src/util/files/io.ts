import * as fs from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { attempt } from '../errors.js';

const { O_RDONLY, O_NONBLOCK = 0, O_NOFOLLOW = 0, O_DIRECTORY = 0 } = fs.constants;
const DESCRIPTORS = process.platform === 'linux' && fs.existsSync('/proc/self/fd') ? '/proc/self/fd' : undefined;
const STALE_MS = 10_000;

export const MAX_FILE_BYTES = 64 * 2 ** 20;

/** A command may swap a folder for a link after its path was checked, so Linux is asked what was really opened. */
function withOpen<T>(path: string, flags: number, use: (fd: number) => T): T {
  const fd = fs.openSync(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | flags);
  try {
    const opened = DESCRIPTORS ? fs.readlinkSync(`${DESCRIPTORS}/${fd}`) : path;
    if (opened !== path && opened !== `${path} (deleted)`) throw new Error('The path changed while in use; try again.');
    return use(fd);
  } finally {
    fs.closeSync(fd);
  }
}

/** Reads a regular file, and never waits on a pipe or a device. */
export function readBytes(path: string, limit = MAX_FILE_BYTES): Buffer {
  return withOpen(path, 0, (fd) => {
    const stats = fs.fstatSync(fd);
    if (stats.isDirectory()) throw Object.assign(new Error('A folder'), { code: 'EISDIR' });
    if (!stats.isFile()) throw Object.assign(new Error('A pipe or a device'), { code: 'ENXIO' });
    if (stats.size > limit) throw Object.assign(new Error('Too large'), { code: 'EFBIG' });
    return fs.readFileSync(fd);
  });
}

export function readIfThere(path: string, limit = 2 ** 20): string {
  return fs.existsSync(path) ? (attempt(() => readBytes(path, limit).toString()) ?? '') : '';
}

export function entriesOf(folder: string): fs.Dirent[] {
  const entries = attempt(() => fs.readdirSync(folder, { withFileTypes: true })) ?? [];
  return entries.sort((a, b) => (a.name < b.name ? -1 : 1));
}

export const pathsIn = (folder: string): string[] => entriesOf(folder).map(({ name }) => join(folder, name));

export const isBinary = (bytes: Buffer): boolean => bytes.subarray(0, 8192).includes(0);

/** Makes a folder if need be, and calls `use` with a path to it that cannot be redirected by a link. */
function inFolder(folder: string, use: (pinned: string) => void): void {
  if (!DESCRIPTORS) {
    fs.mkdirSync(folder, { recursive: true });
    use(folder);
    return;
  }
  if (!fs.existsSync(folder)) {
    inFolder(dirname(folder), (parent) => fs.mkdirSync(join(parent, basename(folder)), { recursive: true }));
  }
  withOpen(folder, O_DIRECTORY, (fd) => use(`${DESCRIPTORS}/${fd}`));
}

/**
 * Replaces a file all at once. The new text goes to a draft file, which is also a lock, so children who edit one file
 * lose no edit. A hard link to the old file, such as a package store's, is left as it was.
 */
export function replaceFile(path: string, content: () => string | Buffer): void {
  inFolder(dirname(path), (folder) => {
    const target = join(folder, basename(path));
    const draft = join(folder, `.${basename(path).slice(0, 60)}.offshoot-draft`);
    const fd = openDraft(draft);
    try {
      const old = fs.lstatSync(target, { throwIfNoEntry: false });
      if (old && !old.isFile())
        throw Object.assign(new Error('No file'), { code: old.isDirectory() ? 'EISDIR' : 'ENXIO' });
      if (old) fs.accessSync(target, fs.constants.W_OK);
      fs.writeFileSync(fd, content());
      if (old) fs.fchmodSync(fd, old.mode & 0o777);
      if (old && process.getuid?.() === 0) fs.fchownSync(fd, old.uid, old.gid);
      fs.renameSync(draft, target);
    } catch (error) {
      fs.rmSync(draft, { force: true });
      throw error;
    } finally {
      fs.closeSync(fd);
    }
  });
}

function openDraft(draft: string): number {
  for (;;) {
    try {
      return fs.openSync(draft, 'wx');
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
    }
    const held = fs.lstatSync(draft, { throwIfNoEntry: false });
    if (held && Math.abs(Date.now() - held.mtimeMs) > STALE_MS) fs.rmSync(draft, { force: true });
    else Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2);
  }
}
