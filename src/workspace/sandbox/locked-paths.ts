import { randomBytes } from 'node:crypto';
import { lstatSync, readlinkSync, renameSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Processes } from '../../process/processes.js';
import { attempt } from '../../util/errors.js';
import { isWithin, realPath } from '../../util/files/paths.js';
import { Access, type AccessScope } from './access.js';
import { isPlainRepository } from './plain-repository.js';
import { LOCKED_NAMES } from './protected.js';
import { lockedAmongPackages, type Scan, type ScanOptions, scanFolder } from './scan.js';
import { isStandIn } from './stand-ins.js';

export const DENIED = '.denied-';

type Renamed = (from: string, to: string) => void;

/** The target of a link; otherwise whether anything is there. */
function stateOf(path: string): string | boolean {
  return attempt(() => (lstatSync(path).isSymbolicLink() ? readlinkSync(path) : !isStandIn(path))) ?? false;
}

/** The locked paths before a process started. It is plain data, since the reaper may have to read it. */
interface Baseline {
  scope: AccessScope;
  since: number;
  states: [path: string, state: string | boolean][];
}

/**
 * A mount cannot protect a link, or a path that does not exist. So whatever appears at such a locked path is renamed
 * by the function that this returns, or by the reaper if we die first. It is not deleted, since a person may have made
 * it meanwhile, and a repository that could do no harm is left alone.
 */
export function guardLockedPaths(
  processes: Processes,
  scope: AccessScope,
  { lockedByName }: Scan,
  options: ScanOptions,
  renamed?: Renamed,
): () => Promise<string[]> {
  const root = realPath(scope.cwd);
  const paths = [...LOCKED_NAMES.map((name) => join(root, name)), ...scope.rules.locked, ...lockedByName];
  const states: Baseline['states'] = paths.filter((path) => isWithin(root, path)).map((path) => [path, stateOf(path)]);
  const baseline: Baseline = { scope, since: Date.now(), states };
  const cancel = processes.cleanUpAfterCrash('#built/src/workspace/sandbox/locked-paths', baseline);
  return () => cleanUp(baseline, options, renamed).finally(cancel);
}

/** Renames the locked paths that have appeared, and puts back links that were replaced. */
export async function cleanUp(
  { scope, since, states }: Baseline,
  options?: ScanOptions,
  renamed?: Renamed,
): Promise<string[]> {
  const access = new Access(scope);
  const { root } = access;
  const before = new Map(states);

  function undo(path: string): string[] {
    const was = before.get(path) ?? false;
    if (was === true || stateOf(path) === was) return [];
    if (was === false && realPath(path) === path && isPlainRepository(path)) return [];
    // The command may have made a folder on the way into a link, to have us rename something outside.
    let moved = path;
    while (dirname(moved) !== root && realPath(dirname(moved)) !== dirname(moved)) moved = dirname(moved);
    if (stateOf(moved) !== false || isStandIn(moved)) {
      const to = moved + DENIED + randomBytes(3).toString('hex');
      renameSync(moved, to);
      renamed?.(access.show(moved), access.show(to));
    }
    if (typeof was === 'string' && moved === path) symlinkSync(was, path);
    return [access.show(path)];
  }

  const known = [...before.keys()].flatMap(undo);
  const scan = await scanFolder(access, options);
  const found = [...scan.lockedByName, ...(await lockedAmongPackages(access, scan, since))];
  return [...known, ...found.flatMap(undo)];
}
