import { readdir, readFile, realpath, stat } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { isWithin } from '../files/paths.js';
import type { Access } from './access.js';
import { isLockedName, isSettings } from './protected.js';

export interface Survey {
  secret: string[];
  locked: string[];
  /** The outermost entries that are locked by their own name, links included. */
  named: string[];
  /** The folders of packages that were not searched, outside those that are locked. */
  packages: string[];
}

/** Other people's code, in such bulk that looking through it would slow every command. */
const PACKAGES = new Set(['node_modules', 'site-packages', '__pycache__']);
/** Too many files to open them all: these are the names that private keys go by. */
const MAY_BE_KEY = /^[^.]+$|key|secret|credential|account|private|rsa|adminsdk|\.(asc|gpg|crt)$/i;

export const MAX_KEY_BYTES = 65_536;

export const mayHoldSecret = (path: string): boolean => MAY_BE_KEY.test(basename(path)) || isSettings(path);

/** Whether a file's content makes it a secret, as far as its name gives reason to look. */
export async function isSecretFile(access: Access, path: string): Promise<boolean> {
  if (!mayHoldSecret(path)) return false;
  try {
    const stats = await stat(path);
    return stats.isFile() && stats.size < MAX_KEY_BYTES && access.holdsSecret(path, await readFile(path, 'latin1'));
  } catch {
    return false;
  }
}

/** Finds what a process must not read or write in a child's folder. */
export async function survey(access: Access): Promise<Survey> {
  const found: Survey = { secret: [], locked: [], named: [], packages: [] };

  async function visit(folder: string, isLocked: boolean): Promise<void> {
    for (const entry of await readdir(folder, { withFileTypes: true }).catch(() => [])) {
      const path = join(folder, entry.name);
      if (!isLocked && isLockedName(entry.name)) found.named.push(path);
      if (entry.isSymbolicLink()) {
        const target = await realpath(path).catch(() => undefined);
        if (!target || target === access.root || !isWithin(access.root, target)) continue;
        if (access.isSecret(path, false)) found.secret.push(target);
        else if (!isLocked && access.isLocked(path)) found.locked.push(target);
      } else if (
        entry.isSocket() ||
        access.isSecret(path, entry.isDirectory()) ||
        (entry.isFile() && (await isSecretFile(access, path)))
      ) {
        found.secret.push(path);
      } else {
        const locks = !isLocked && access.isLocked(path);
        if (locks) found.locked.push(path);
        if (entry.name === '.git' && (await isSecretFile(access, join(path, 'config')))) {
          found.secret.push(join(path, 'config'));
        }
        if (!entry.isDirectory() || entry.name === '.git') continue;
        if (!PACKAGES.has(entry.name)) await visit(path, isLocked || locks);
        else if (!isLocked && !locks) found.packages.push(path);
      }
    }
  }

  await visit(access.root, access.isLocked(access.root));
  return found;
}
