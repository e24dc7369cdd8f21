import { constants, cpSync, lstatSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as delay, setImmediate as nextTick } from 'node:timers/promises';
import { atAnyDepth, realPath } from '../../util/files/paths.js';
import { type Git, toText } from '../git/git.js';
import type { Repository } from '../git/repository.js';
import { isStateName } from '../sandbox/protected.js';
import { linkPackages } from './packages.js';

export interface Preparation {
  copy: string[];
  /** Runs `worktree.setup` in a folder, and throws if that fails. */
  setup?(top: string, signal?: AbortSignal): Promise<void>;
}

const CLOCK_STEP_MS = 4;
const FILES_PER_TICK = 100;

/** Adds what git does not check out. Says whether that was anything. */
export async function prepare(
  origin: Git,
  worktree: Repository,
  preparation: Preparation,
  signal?: AbortSignal,
): Promise<boolean> {
  const { copy, setup } = preparation;
  if (copy.length > 0) await copyIgnored(origin, worktree.top, copy);
  const hasLinks = await linkPackages(origin, worktree);
  await setup?.(worktree.top, signal);
  return hasLinks || copy.length > 0 || setup !== undefined;
}

/** A time after all that has been written so far, and before all that will be, by the clock of `scratch`'s disk. */
export async function momentBetween(scratch: string): Promise<number> {
  const now = (): number => {
    writeFileSync(scratch, 'now');
    return lstatSync(scratch).ctimeMs;
  };
  const moment = now();
  while (now() === moment) await delay(CLOCK_STEP_MS);
  return moment;
}

/** Tells a child's own files from those that were put in its worktree before `readyAt`. */
export const writtenSince =
  (readyAt: number | undefined) =>
  (path: string): boolean =>
    readyAt === undefined ||
    (lstatSync(path, { throwIfNoEntry: false })?.ctimeMs ?? Number.POSITIVE_INFINITY) > readyAt;

async function copyIgnored(origin: Git, to: string, copy: string[]): Promise<void> {
  const globs = copy.map((glob) => atAnyDepth(glob.replace(/\/$/, '')).replace(/^\.?\//, ''));
  const others = copy.some((glob) => glob.includes('node_modules')) ? [] : [':(exclude,glob)**/node_modules/**'];
  const listed = await origin.list([
    ...['ls-files', '-z', '--others', '--ignored', '--exclude-standard', '--'],
    ...globs.flatMap((glob) => [`:(glob)${glob}`, `:(glob)${glob}/**`]),
    ...others,
  ]);
  for (const [n, path] of listed.map(toText).entries()) {
    const [source, target] = [join(origin.repository.top, path), join(to, path)];
    if (path.endsWith('/') || isStateName(path) || realPath(dirname(target)) !== dirname(target)) continue;
    cpSync(source, target, { recursive: true, force: false, verbatimSymlinks: true, mode: constants.COPYFILE_FICLONE });
    if (n % FILES_PER_TICK === 0) await nextTick();
  }
}
