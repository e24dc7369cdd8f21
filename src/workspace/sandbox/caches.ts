// Build caches that lie outside a child's folder. A child gets ones of Offshoot's in place of the user's own.

import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { basename, dirname, isAbsolute, join } from 'node:path';
import { findExecutable } from '../../process/executable.js';
import { attempt } from '../../util/errors.js';
import { pathsIn } from '../../util/files/io.js';
import { realOrSame, repositoryOf } from '../../util/files/paths.js';
import type { AccessScope } from './access.js';
import { OWN_TARGET, sharesCargoTarget } from './cargo.js';
import { extrasOf, type Worktree } from './origin.js';
import { gradleHome } from './toolchain-data.js';

export interface Cache {
  folder: string;
  /** The path at which programs look for it, unless a variable tells them. */
  inPlaceOf?: string;
}

export interface Caches {
  folders: Cache[];
  env: Record<string, string>;
}

/** Makes the caches of a child's commands. With `home`, all go in there. */
export function cachesOf(
  { cwd, rules, sandbox }: AccessScope,
  worktree: Worktree | undefined,
  env: Record<string, string>,
  home?: string,
): Caches {
  const caches: Caches = { folders: [], env: {} };
  if (!rules.commands) return caches;
  const ofWorktree = worktree && join(extrasOf(worktree.top), 'caches');
  // A cache holds code that is later run, so what a confined child wrote never reaches a child that is less confined.
  const shared = home ?? ((worktree?.isCold && ofWorktree) || join(rules.commands.cacheHome, sandbox));
  const add = (folder: string, inPlaceOf?: string): string => {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    caches.folders.push({ folder, inPlaceOf });
    return folder;
  };

  if (findExecutable('go', env)) caches.env.GOCACHE = add(join(shared, 'go'));
  if (sharesCargoTarget(cwd, worktree?.top ?? repositoryOf(cwd) ?? cwd, env))
    caches.env.CARGO_TARGET_DIR = add(join(home ?? ofWorktree ?? shared, OWN_TARGET));
  const usersGradle = gradleHome(env);
  if (existsSync(usersGradle) || findExecutable('gradle', env)) {
    // Gradle hands over its locks through the network, which two sandboxes do not share.
    const folder = join(home ?? ofWorktree ?? shared, 'gradle');
    const isNew = !existsSync(folder);
    caches.env.GRADLE_USER_HOME = add(folder);
    if (isNew) linkGradleHome(usersGradle, folder, sandbox === 'full-access');
    if (existsSync(join(usersGradle, 'caches/modules-2'))) caches.env.GRADLE_RO_DEP_CACHE = join(usersGradle, 'caches');
  }
  for (const path of rules.commands.cache.filter(isAbsolute))
    add(join(shared, createHash('sha256').update(path).digest('hex').slice(0, 12)), realOrSame(path));
  return caches;
}

/** The wrapper takes a lock beside each distribution, so those are linked one by one. */
function linkGradleHome(from: string, to: string, hasSettings: boolean): void {
  const distributions = pathsIn(join(from, 'wrapper/dists')).flatMap(pathsIn).flatMap(pathsIn);
  const settings = hasSettings ? ['gradle.properties', 'init.gradle', 'init.d'].map((name) => join(from, name)) : [];
  for (const source of [...distributions, ...pathsIn(join(from, 'jdks')), ...settings]) {
    if (!existsSync(source) || /\.(lck|lock)$/.test(basename(source))) continue;
    const link = to + source.slice(from.length);
    mkdirSync(dirname(link), { recursive: true });
    attempt(() => symlinkSync(source, link));
  }
}
