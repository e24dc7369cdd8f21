// The build caches that lie among a worktree's files.
import { existsSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, relative } from 'node:path';
import { atAnyDepth, globMatcher } from '../../util/files/paths.js';
import { isVenv } from '../sandbox/python.js';

/** Takes a path from the worktree's top. */
export type IsCache = (path: string, isFolder: boolean) => boolean;

const FOLDERS = /(^|\/)(__pycache__|\.gradle|node_modules\/\.(cache|tmp|vite))$/;

export const isBuildInfo = (path: string): boolean => path.endsWith('.tsbuildinfo');

/** Those that their tools bring up to date by themselves, and those that the config's `cache` names. */
export function cachesIn(top: string, named: string[] = []): IsCache {
  const globs = named
    .filter((path) => !isAbsolute(path))
    .map((glob) => atAnyDepth(glob.replace(/\/$/, '')).replace(/^\.\//, ''));
  const isNamed = globs.length > 0 ? globMatcher(globs) : () => false;
  const has = (folder: string, name: string): boolean => existsSync(join(top, folder, name));
  return (path, isFolder) => {
    if (isNamed(path)) return true;
    if (!isFolder) return isBuildInfo(path);
    const isGradles =
      basename(path) === 'build' && ['build.gradle', 'build.gradle.kts'].some((name) => has(dirname(path), name));
    // Cargo, pytest, mypy and ruff tag theirs. So does uv its environments, which are no caches.
    return FOLDERS.test(path) || isGradles || (has(path, 'CACHEDIR.TAG') && !isVenv(join(top, path)));
  };
}

/** Tells whether a file, by its whole path, is a cache or lies in one. */
export function withinCaches(top: string, named?: string[]): (file: string) => boolean {
  const isCache = cachesIn(top, named);
  const known = new Map<string, boolean>();
  function isInCache(folder: string): boolean {
    if (folder === '.') return false;
    const answer = known.get(folder) ?? (isInCache(dirname(folder)) || isCache(folder, true));
    known.set(folder, answer);
    return answer;
  }
  return (file) => isInCache(dirname(relative(top, file))) || isCache(relative(top, file), false);
}
