// A command's variables may lead into the user's checkout. In a worktree they must lead to the child's files.
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { basename, delimiter, dirname, isAbsolute, join, relative } from 'node:path';
import { findExecutable } from '../../process/executable.js';
import { pathsIn, readIfThere } from '../../util/files/io.js';
import { realOrSame } from '../../util/files/paths.js';
import { shellWord } from '../../util/text.js';
import { extrasOf, type Moves, movePath, movesInto, moveText, type Worktree } from './origin.js';
import { importRedirect, isPointer, isVenv, poetryEnvironments, sitePackagesOf } from './python.js';
import { homeIn } from './toolchain-data.js';
import { isProgram } from './toolchains.js';

type Env = Record<string, string>;

/** They name the user's own folders, even where the checkout is the home folder. */
const UNMOVED = /^(HOME|XDG_\w+|TMPDIR|OFFSHOOT_(?!VALUE_)\w+)$/;

/** What commands run from, among a worktree's extras. */
export const programsOf = (top: string): string => join(extrasOf(top), 'programs');

export function redirectVariables(env: Env, worktree: Worktree): Env {
  const moves = movesInto(worktree);
  const moved = Object.entries(env).map(([name, value]) => {
    if (UNMOVED.test(name)) return [name, value];
    const entries = value.split(delimiter).flatMap((entry) => {
      const to = moveEntry(entry, moves);
      return name === 'PATH' && to !== entry ? [to, standInsFor(entry, worktree)] : to;
    });
    return [name, entries.join(delimiter)];
  });
  // `uv run` takes a new copy of pyproject.toml for a change, and would install the project again.
  return { ...(worktree.environments.some(isPythons) && { UV_NO_SYNC: '1' }), ...Object.fromEntries(moved) };
}

const isPythons = (environment: string): boolean => basename(environment) !== 'node_modules';

/** The user may reach the checkout through a link. */
function moveEntry(entry: string, moves: Moves): string {
  const moved = moveText(entry, moves);
  if (moved !== entry || !isAbsolute(entry)) return moved;
  const real = realOrSame(entry);
  return movePath(real, moves) === real ? entry : movePath(real, moves);
}

/** A folder of programs that fail, so that one which the worktree lacks is not taken from later on the PATH. */
function standInsFor(bin: string, { top, checkout }: Worktree): string {
  const folder = join(programsOf(top), createHash('sha256').update(bin).digest('hex').slice(0, 12));
  if (existsSync(folder)) return folder;
  mkdirSync(folder, { recursive: true });
  for (const program of pathsIn(bin).filter(isProgram)) {
    const remedy = 'Build it first, or name its folder in worktree.copy or readable.';
    const message = `Your checkout has ${relative(checkout, program)} on the PATH, and this worktree does not. ${remedy}`;
    const script = `#!/bin/sh\nprintf '%s\\n' ${shellWord(message)} >&2\nexit 127\n`;
    writeFileSync(join(folder, basename(program)), script, { mode: 0o755 });
  }
  return folder;
}

/** For a command that sees the worktree at its real path: what leads Pythons outside the project to the child's code. */
export function redirectPython(env: Env, worktree: Worktree, cwd: string): Env {
  const { top, checkout } = worktree;
  if (editableInstalls(env, worktree, cwd).length === 0) return {};
  const folder = join(programsOf(top), 'python');
  const file = join(folder, 'sitecustomize.py');
  const text = importRedirect(checkout, top);
  mkdirSync(folder, { recursive: true });
  if (readIfThere(file) !== text) writeFileSync(file, text);
  const venv = env.VIRTUAL_ENV ?? poetryEnvironments(movePath(cwd, [[top, checkout]]), env).at(-1);
  return { PYTHONPATH: [folder, env.PYTHONPATH].filter(Boolean).join(delimiter), ...(venv && { VIRTUAL_ENV: venv }) };
}

/** The files of Python environments that point into the checkout. */
export function editableInstalls(env: Env, worktree: Worktree, cwd: string): string[] {
  const { top, checkout } = worktree;
  const programs = ['python', 'python3', 'pytest'].flatMap((name) => findExecutable(name, env) ?? []);
  const onPath = [...programs, ...programs.map(realOrSame)].map((program) => dirname(dirname(program)));
  const prefixes = [
    ...[env.VIRTUAL_ENV, env.CONDA_PREFIX, homeIn(env, '.local'), '/usr/local'].flatMap((path) => path ?? []),
    // A version manager's shims stand for any of its versions.
    ...onPath.flatMap((prefix) => [prefix, ...pathsIn(join(prefix, 'versions'))]),
    ...poetryEnvironments(movePath(cwd, [[top, checkout]]), env),
    // One that git tracks has come as it is.
    ...pathsIn(cwd).filter(isVenv),
  ];
  const moves = movesInto(worktree);
  return [...new Set(prefixes)]
    .flatMap(sitePackagesOf)
    .flatMap(pathsIn)
    .filter((file) => {
      const text = isPointer(basename(file)) ? readIfThere(realOrSame(file)) : '';
      return moveText(text, moves) !== text;
    });
}
