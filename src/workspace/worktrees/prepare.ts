import { constants, cpSync, existsSync, lstatSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { setTimeout as delay, setImmediate as nextTick } from 'node:timers/promises';
import type { Sandbox } from '../../contract/policy.js';
import { pathsIn, replaceFile } from '../../util/files/io.js';
import { atAnyDepth, isWithin, realPath } from '../../util/files/paths.js';
import { type Git, toText } from '../git/git.js';
import type { Repository } from '../git/repository.js';
import { movesFolders } from '../sandbox/commands.js';
import { movesInto, type Origin, originFileOf, worktreeAround } from '../sandbox/origin.js';
import { isStateName } from '../sandbox/protected.js';
import { isVenv, sitePackagesOf } from '../sandbox/python.js';
import { stampOf, statOf } from '../sandbox/stamps.js';
import { installationsIn } from '../sandbox/toolchains.js';
import { Environments, environmentsAmong, relocate } from './environments.js';
import { relocatePnp } from './yarn-pnp.js';

export interface Preparation {
  copy: string[];
  /** The environment of the user's commands, and the folders that the config shows them. */
  env: Record<string, string>;
  readable: string[];
  isSetupConfined: boolean;
  /** Commands may write among the packages, and pip, uv and pnpm cannot replace one that is behind a link. */
  writesPackages: boolean;
  /** Runs `worktree.setup` in a folder, and throws if that fails. */
  setup?(top: string, signal?: AbortSignal): Promise<void>;
}

/** What a worktree needs of a checkout's ignored files, by their paths from its top. */
export interface Needs {
  environments: string[];
  copies: string[];
  /** Changes when any of them is replaced, or a package is installed. */
  stamp: string;
}

/** Ignored files that choose a toolchain or that an installer wrote, without which a project's tests run differently. */
const ALWAYS_COPIED =
  /(^|\/)(\.(python|node|java)-version|\.tool-versions|\.nvmrc|go\.work(\.sum)?|Cargo\.lock|\.pnp\.[\w.]+|\.yarn(\/[^/]+)?|[^/]+\.egg-info|_version\.py)$/;
const CLOCK_STEP_MS = 4;
const FILES_PER_TICK = 100;

/** The outermost paths that git ignores in a checkout, and the environments that the user has forgotten to ignore. */
export async function ignoredIn(git: Git): Promise<string[]> {
  const venvs = pathsIn(git.repository.top).filter(isVenv);
  const names = [
    'node_modules',
    '.venv',
    'venv',
    ...venvs.map((path) => `/${basename(path).replace(/[\\*?[]/g, '\\$&')}`),
  ];
  const listed = await git.list([
    ...['ls-files', '-z', '--others', '--ignored', '--exclude-standard', '--directory'],
    ...names.map((name) => `--exclude=${name}`),
  ]);
  return listed.map((path) => toText(path).replace(/\/$/, '')).filter((path) => !isStateName(path));
}

export async function needsOf(source: Git, { copy }: Preparation, home: string): Promise<Needs> {
  const { top } = source.repository;
  const isOurs = (path: string): boolean => !isWithin(home, top) && isWithin(home, join(top, path));
  const ignored = (await ignoredIn(source)).filter((path) => !isOurs(path));
  const environments = environmentsAmong(ignored, top);
  const named = (await listCopies(source, copy)).filter((path) => !isOurs(path));
  const copies = [...ignored.filter((path) => ALWAYS_COPIED.test(path)), ...named];
  const installed = environments.map((path) => join(top, path)).flatMap((path) => [path, ...sitePackagesOf(path)]);
  const stamps = [...installed, ...copies.map((path) => join(top, path))].map((path) => stampOf(statOf(path)));
  return { environments, copies, stamp: stamps.join() };
}

export interface Preparing extends Preparation {
  sandbox: Sandbox;
  isCold: boolean;
  signal?: AbortSignal;
}

/** Adds to a worktree what git does not check out. `from` is the top of the checkout that it is made from. */
export async function prepare(from: string, git: Git, needs: Needs, preparing: Preparing): Promise<Origin> {
  const { setup, writesPackages, env, readable, sandbox, isCold, signal } = preparing;
  const { top } = git.repository;
  const parent = worktreeAround(from);
  const checkout = parent?.checkout ?? from;
  await copyFiles(from, top, needs.copies);
  if (!movesFolders(sandbox)) relocatePnp(needs.copies, from, top);

  const isFree = (path: string): boolean =>
    realPath(join(top, path)) === join(top, path) && existsSync(dirname(join(top, path)));
  const environments = needs.environments.filter(isFree);
  const borrowed = [...(parent?.borrowed ?? [])];
  const bringer = new Environments(from, top);
  for (const path of environments) {
    // Unconfined commands could write through a link. A parent's links are copied as they are.
    if (sandbox === 'full-access' || writesPackages || setup || parent) await bringer.copy(path);
    else borrowed.push(...(await bringer.link(path)));
  }
  await hideFromGit(git, environments);
  const lent = [...installationsIn(checkout, env), ...readable].filter((path) => isWithin(checkout, path));
  const shared = lent.filter((path) => !existsSync(top + path.slice(checkout.length)));
  const parents = parent ? [...parent.parents, from] : [];

  const settle = (environments: string[], isCold: boolean): Origin => {
    const isOwn = (path: string): boolean => !borrowed.some(({ at }) => isWithin(path, at));
    const hasOwnVenv = environments.some((path) => isOwn(path) && isVenv(join(top, path)));
    return settleIn(git.repository, { checkout, parents, environments, borrowed, shared, hasOwnVenv, isCold });
  };
  if (!setup) return settle(environments, isCold);
  // It has the network, so it must not run what a child has left in a cache.
  settle(environments, true);
  await setup(top, signal);
  const made = environmentsAmong(await ignoredIn(git), top);
  await hideFromGit(git, made);
  return settle(made, isCold);
}

/** What a child installs or compiles in an environment is not its work. */
async function hideFromGit(git: Git, environments: string[]): Promise<void> {
  const { top } = git.repository;
  const plain = environments.filter((path) => realPath(join(top, path)) === join(top, path)).map((path) => `./${path}`);
  if (plain.length === 0) return;
  const input = Buffer.from(`${plain.join('\0')}\0`).toString('latin1');
  const ignored = (await git.list(['check-ignore', '-z', '--stdin'], { input, isQuery: true })).map(toText);
  for (const path of plain) if (!ignored.includes(path)) replaceFile(join(top, path, '.gitignore'), () => '*\n');
}

/** Notes a worktree's origin, and makes its environments name the worktree in place of the checkout or a `former` path. */
export function settleIn(worktree: Repository, origin: Origin, former?: string): Origin {
  const { top } = worktree;
  writeFileSync(originFileOf(worktree), JSON.stringify(origin));
  const moves = movesInto({ ...origin, ...worktree });
  for (const path of origin.environments) relocate(join(top, path), former ? [[former, top]] : moves);
  return origin;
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

async function listCopies(source: Git, copy: string[]): Promise<string[]> {
  if (copy.length === 0) return [];
  const globs = copy.map((glob) => atAnyDepth(glob.replace(/\/$/, '')).replace(/^\.?\//, ''));
  const others = copy.some((glob) => glob.includes('node_modules')) ? [] : [':(exclude,glob)**/node_modules/**'];
  const listed = await source.list([
    ...['ls-files', '-z', '--others', '--ignored', '--exclude-standard', '--'],
    ...globs.flatMap((glob) => [`:(glob)${glob}`, `:(glob)${glob}/**`]),
    ...others,
  ]);
  return listed.map(toText).filter((path) => !path.endsWith('/') && !isStateName(path));
}

async function copyFiles(from: string, to: string, paths: string[]): Promise<void> {
  for (const [n, path] of paths.entries()) {
    const target = join(to, path);
    if (realPath(dirname(target)) !== dirname(target)) continue;
    cpSync(join(from, path), target, {
      recursive: true,
      force: false,
      verbatimSymlinks: true,
      mode: constants.COPYFILE_FICLONE,
    });
    if (n % FILES_PER_TICK === 0) await nextTick();
  }
}
