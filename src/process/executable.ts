import { accessSync, constants, statSync } from 'node:fs';
import { basename, delimiter, isAbsolute, resolve } from 'node:path';

/**
 * The file that a command names: a path from `cwd`, or a name on the PATH of `env`. Relative entries of the PATH are
 * passed over, since they would find programs in a stranger's repository.
 */
export function findExecutable(command: string, env: Record<string, string>, cwd = '.'): string | undefined {
  const { PATH = env.Path ?? '', PATHEXT } = env;
  const folders = basename(command) === command ? PATH.split(delimiter).filter(isAbsolute) : [cwd];
  const endings = [...(PATHEXT?.split(';') ?? []), ''];
  return folders.flatMap((folder) => endings.map((ending) => resolve(folder, command + ending))).find(isExecutable);
}

function isExecutable(file: string): boolean {
  try {
    if (!statSync(file, { throwIfNoEntry: false })?.isFile()) return false;
    accessSync(file, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}
