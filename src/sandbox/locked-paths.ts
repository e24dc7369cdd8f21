import { randomBytes } from 'node:crypto';
import { lstatSync, readdirSync, readlinkSync, renameSync, symlinkSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { setImmediate as nextTick } from 'node:timers/promises';
import { isWithin, realPath } from '../files/paths.js';
import type { Processes } from '../process/processes.js';
import { Access, type Place } from './access.js';
import { isLockedName, LOCKED_NAMES } from './protected.js';
import { type Survey, survey } from './scan.js';
import { entriesOf } from './walk.js';

export const DENIED = '.denied-';

/** The sandboxes of Codex and Claude Code guard these with empty stand-ins, which stay if a command is cut off. */
export const STAND_INS = [
  ...['.git', '.gitconfig', '.gitmodules', '.aws', '.agents', '.codex', '.claude', '.mcp.json', '.idea', '.vscode'],
  ...['.bashrc', '.bash_profile', '.profile', '.zshrc', '.zprofile', '.ripgreprc'],
];

export const isStandIn = (path: string): boolean => STAND_INS.includes(basename(path)) && isHollow(path);

/** An empty file, or a folder of nothing but empty folders. */
function isHollow(path: string): boolean {
  try {
    const stats = lstatSync(path);
    if (!stats.isDirectory()) return stats.isFile() && stats.size === 0;
    return readdirSync(path, { withFileTypes: true }).every(
      (entry) => entry.isDirectory() && isHollow(join(path, entry.name)),
    );
  } catch {
    return false;
  }
}

/** The target of a link; otherwise whether anything is there. */
function stateOf(path: string): string | boolean {
  try {
    return lstatSync(path).isSymbolicLink() ? readlinkSync(path) : !isStandIn(path);
  } catch {
    return false;
  }
}

/** How things stood before a process started. Plain data, since the reaper may have to read it. */
export interface Watch {
  place: Place;
  since: number;
  before: [path: string, state: string | boolean][];
}

/**
 * A mount cannot protect a link or a path that does not exist. So whatever appears at such a locked path is renamed
 * by the function that this returns, or by the reaper if we die first. It is not deleted, since a person may have made
 * it meanwhile.
 */
export function watchForPlanted(processes: Processes, place: Place, { named }: Survey): () => Promise<string[]> {
  const root = realPath(place.cwd);
  const paths = [...LOCKED_NAMES.map((name) => join(root, name)), ...place.rules.locked, ...named];
  const before = paths.filter((path) => isWithin(root, path)).map((path): Watch['before'][0] => [path, stateOf(path)]);
  const watch: Watch = { place, since: Date.now(), before };
  const revoke = processes.bequeath('#built/src/sandbox/locked-paths', watch);
  return () => execute(watch).finally(revoke);
}

/** Renames what was planted, and names it. */
export async function execute({ place, since, before: entries }: Watch): Promise<string[]> {
  const access = new Access(place);
  const { root } = access;
  const before = new Map(entries);

  function undo(path: string): string[] {
    const was = before.get(path) ?? false;
    if (was === true || stateOf(path) === was) return [];
    // The command may have made a folder on the way into a link, to have us rename something outside.
    let moved = path;
    while (dirname(moved) !== root && realPath(dirname(moved)) !== dirname(moved)) moved = dirname(moved);
    if (stateOf(moved) !== false || isStandIn(moved))
      renameSync(moved, moved + DENIED + randomBytes(3).toString('hex'));
    if (typeof was === 'string' && moved === path) symlinkSync(was, path);
    return [access.show(path)];
  }

  const undone = [...before.keys()].flatMap(undo);
  const { named, packages } = await survey(access);
  return [...undone, ...[...named, ...(await lockedAmong(packages, since))].flatMap(undo)];
}

/** The locked names that have appeared in folders of packages. These are many, so they are read only afterwards. */
async function lockedAmong(packages: string[], since: number): Promise<string[]> {
  const found: string[] = [];
  const folders = [...packages];
  for (const [count, folder] of folders.entries()) {
    if (count % 200 === 199) await nextTick();
    for (const entry of entriesOf(folder)) {
      const isLocked = isLockedName(entry.name);
      if (!isLocked && !entry.isDirectory()) continue;
      const path = join(folder, entry.name);
      if (!isLocked) folders.push(path);
      else if ((lstatSync(path, { throwIfNoEntry: false })?.ctimeMs ?? 0) >= since) found.push(path);
    }
  }
  return found;
}
