import { randomBytes } from 'node:crypto';
import { lstatSync, readdirSync, readlinkSync, renameSync, symlinkSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { Access } from '../../workers/tools/access.js';
import { isWithin, realPath } from '../../workers/tools/paths.js';
import { LOCKED_NAMES } from '../../workers/tools/protected.js';
import { type Survey, survey } from './survey.js';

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

/**
 * A mount cannot protect a link or a path that does not exist. So whatever appears at such a locked path is renamed
 * by the function that this returns. It is not deleted, since a person may have made it meanwhile.
 */
export function watchForPlanted(access: Access, locked: string[], { named }: Survey): () => Promise<string[]> {
  const { root } = access;
  const paths = [...LOCKED_NAMES.map((name) => join(root, name)), ...locked, ...named];
  const before = new Map(paths.filter((path) => isWithin(root, path)).map((path) => [path, stateOf(path)]));

  function undo(path: string): string[] {
    const was = before.get(path) ?? false;
    if (was === true || stateOf(path) === was) return [];
    // The command may have made a folder on the way into a link, to have us rename something outside.
    let place = path;
    while (dirname(place) !== root && realPath(dirname(place)) !== dirname(place)) place = dirname(place);
    if (stateOf(place) !== false || isStandIn(place))
      renameSync(place, place + DENIED + randomBytes(3).toString('hex'));
    if (typeof was === 'string' && place === path) symlinkSync(was, path);
    return [access.show(path)];
  }

  return async () => [...[...before.keys()].flatMap(undo), ...(await survey(access)).named.flatMap(undo)];
}
