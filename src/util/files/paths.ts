import { existsSync, lstatSync, readlinkSync, realpathSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename, dirname, join, resolve, sep } from 'node:path';
import { attempt } from '../errors.js';

/** For packages that most children never need. */
export const load = createRequire(import.meta.url);

export const isWithin = (folder: string, path: string): boolean =>
  path === folder || path.startsWith(inside(folder, ''));

/** As `join` for a name that was read from a folder, at a fraction of the cost. */
export const inside = (folder: string, name: string): string => (folder.endsWith(sep) ? folder : folder + sep) + name;

export const slashed = (path: string): string => (sep === '/' ? path : path.replaceAll(sep, '/'));

export const upFrom = (folder: string): string[] =>
  dirname(folder) === folder ? [folder] : [folder, ...upFrom(dirname(folder))];

export function outermost(paths: string[]): string[] {
  const all = new Set(paths);
  return [...all].filter((path) => !upFrom(path).some((folder) => folder !== path && all.has(folder)));
}

export const repositoryOf = (folder: string): string | undefined =>
  upFrom(folder).find((each) => existsSync(join(each, '.git')));

/** Where a path leads, even if it or a link on the way points at something that does not exist yet. */
export function realPath(path: string): string {
  try {
    return realpathSync.native(path);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if ((code !== 'ENOENT' && code !== 'ENOTDIR') || dirname(path) === path) throw error;
    return missingPath(path, 40);
  }
}

export const realOrSame = (path: string): string => attempt(() => realPath(path)) ?? path;

function missingPath(path: string, links: number): string {
  if (existsSync(path) || dirname(path) === path) return realpathSync.native(path);
  if (links === 0) throw Object.assign(new Error('Too many links'), { code: 'ELOOP' });
  const folder = missingPath(dirname(path), links);
  const place = join(folder, basename(path));
  const isLink = existsSync(`${folder}${sep}.`) && lstatSync(place, { throwIfNoEntry: false })?.isSymbolicLink();
  return isLink ? missingPath(resolve(folder, readlinkSync(place)), links - 1) : place;
}

export function globMatcher(globs: string | string[]): (path: string) => boolean {
  const matches = (load('picomatch') as typeof import('picomatch'))(globs, { dot: true });
  return (path) => matches(path);
}

/** As in an ignore file, a glob with no slash matches a name at any depth. */
export const atAnyDepth = (glob: string): string => (glob.includes('/') ? glob : `**/${glob}`);
