// The one walk of a child's folder. It runs once before a command and once after it.
import { type Dirent, lstatSync, realpathSync, type Stats } from 'node:fs';
import { readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { setImmediate as nextTick } from 'node:timers/promises';
import { entriesOf } from '../files/io.js';
import { isWithin } from '../files/paths.js';
import { repositoryAt } from '../git/repository.js';
import type { Access } from './access.js';
import { isLockedName, MAX_KEY_BYTES, mayHoldSecret } from './protected.js';
import { fileAt, type IgnoreFile, ignoresAbove, ignoresIn, isSearched } from './walk.js';

export interface Scan {
  /** Sockets, and what is secret by its name or place. `secretsIn` adds what is secret by its content. */
  secretByName: string[];
  mayHoldSecret: string[];
  /** What a process may not write. */
  locked: string[];
  /** The outermost entries that are locked by their own name, such as `sub/.git`, links included. */
  lockedByName: string[];
  /** For each file that a search would see, a text that changes when the file does. Empty unless it was asked for. */
  stamps: Map<string, string>;
}

export interface ScanOptions {
  /** With `only`, it looks for nothing else, and so enters no folder that git ignores. */
  stamps?: boolean | 'only';
  /** Also looks through the folders of packages, for locked names that have appeared there since this time. */
  packagesSince?: number;
}

/** What kind of folder the walk is in, which decides what it looks for. In a `skipped` one it only takes stamps. */
type Area = 'writable' | 'locked' | 'packages' | 'skipped';

/** Other people's code, in such bulk that searching it for secrets would slow every command. */
const PACKAGES = new Set(['node_modules', 'site-packages', '__pycache__']);
const MAX_STAMPS = 50_000;
/** Synchronous file calls are many times faster than asynchronous ones, so the walk uses them and pauses this often. */
const ENTRIES_PER_TICK = 200;

export async function scanFolder(access: Access, { stamps, packagesSince }: ScanOptions = {}): Promise<Scan> {
  const { root } = access;
  const scan: Scan = { secretByName: [], mayHoldSecret: [], locked: [], lockedByName: [], stamps: new Map() };
  let entries = 0;

  /** `inherited` is absent where no stamps are taken. */
  async function visit(folder: string, area: Area, inherited: IgnoreFile[] | undefined): Promise<void> {
    const ignores = inherited && ignoresIn(folder, inherited);
    for (const entry of entriesOf(folder)) {
      if (++entries % ENTRIES_PER_TICK === 0) await nextTick();
      const path = join(folder, entry.name);
      const isStamped = ignores && scan.stamps.size < MAX_STAMPS && isSearched(access, ignores, path, entry);
      if (isStamped && fileAt(access, path, entry)) scan.stamps.set(path, stampOf(path));
      const inner = inspect(path, entry, area);
      if (entry.isDirectory() && (isStamped || inner !== 'skipped'))
        await visit(path, inner, isStamped ? ignores : undefined);
    }
  }

  /** Notes whether an entry is secret or locked. Returns the area that its own entries are in. */
  function inspect(path: string, entry: Dirent, area: Area): Area {
    if (area === 'skipped') return area;
    if (area === 'packages') {
      if (!isLockedName(entry.name)) return area;
      if ((statOf(path)?.ctimeMs ?? 0) >= (packagesSince ?? 0)) scan.lockedByName.push(path);
      return 'skipped';
    }
    if (area === 'writable' && isLockedName(entry.name)) scan.lockedByName.push(path);
    const target = entry.isSymbolicLink() ? targetWithin(root, path) : path;
    if (!target) return 'skipped';
    if (entry.isSocket() || access.isSecret(path, entry.isDirectory())) {
      scan.secretByName.push(target);
      return 'skipped';
    }
    const locks = area === 'writable' && access.isLocked(path);
    if (locks) scan.locked.push(target);
    if (entry.isFile() && mayHoldSecret(path)) scan.mayHoldSecret.push(path);
    if (entry.name === '.git' && !entry.isSymbolicLink()) {
      scan.mayHoldSecret.push(join(path, 'config'));
      return 'skipped';
    }
    const inner = locks ? 'locked' : area;
    if (!PACKAGES.has(entry.name)) return inner;
    return inner === 'writable' && packagesSince !== undefined ? 'packages' : 'skipped';
  }

  const area = access.isLocked(root) ? 'locked' : 'writable';
  await visit(root, stamps === 'only' ? 'skipped' : area, stamps ? ignoresAbove(access, root) : undefined);
  return scan;
}

/** What a process may neither read nor write. That may include the git config, which for a worktree lies outside. */
export async function secretsIn(access: Access, { secretByName, mayHoldSecret }: Scan): Promise<string[]> {
  const commonDir = repositoryAt(access.root)?.commonDir;
  const secrets = [...secretByName];
  for (const path of new Set([...mayHoldSecret, ...(commonDir ? [join(commonDir, 'config')] : [])])) {
    if (await isSecretFile(access, path)) secrets.push(path);
  }
  return secrets;
}

/** Whether a file is secret by its content. It is read only if its name suggests a key. */
export async function isSecretFile(access: Access, path: string): Promise<boolean> {
  if (!mayHoldSecret(path)) return false;
  try {
    const stats = await stat(path);
    return stats.isFile() && stats.size < MAX_KEY_BYTES && access.holdsSecret(path, await readFile(path, 'latin1'));
  } catch {
    return false;
  }
}

function targetWithin(root: string, link: string): string | undefined {
  try {
    const target = realpathSync.native(link);
    return target !== root && isWithin(root, target) ? target : undefined;
  } catch {
    return undefined;
  }
}

export function stampOf(path: string): string {
  const stats = statOf(path);
  return stats ? `${stats.ino} ${stats.mode} ${stats.size} ${stats.mtimeMs}` : '';
}

export function statOf(path: string): Stats | undefined {
  try {
    return lstatSync(path);
  } catch {
    return undefined;
  }
}
