// The one walk of a child's folder. It runs before a command and after it, and reads only the folders that changed.
import { type Dirent, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate as nextTick } from 'node:timers/promises';
import { entriesOf, readIfThere } from '../../util/files/io.js';
import { inside, isWithin, realOrSame } from '../../util/files/paths.js';
import { repositoryAt } from '../git/repository.js';
import type { Access } from './access.js';
import { type CachedFolder, FolderCache } from './folder-cache.js';
import { isLockedName, MAX_KEY_BYTES, mayHoldSecret } from './protected.js';
import { type Stamps, stampOf, statOf } from './stamps.js';
import { fileAt, type IgnoreFile, ignoresAbove, ignoresIn, isSearched } from './walk.js';

export interface Scan {
  /** Sockets, and what is secret by its name, place or content. `secretsIn` adds git's configs. */
  secrets: string[];
  gitConfigs: string[];
  /** What a process may not write. */
  locked: string[];
  /** The outermost entries that are locked by their own name, such as `sub/.git`, links included. */
  lockedByName: string[];
  /** The folders of packages that a process may write. `lockedAmongPackages` looks inside them. */
  packages: string[];
  /** Of each file that a search would see. Empty unless they were asked for. */
  stamps: Stamps;
}

export interface ScanOptions {
  /** With `only`, it looks for nothing else, and so enters no folder that git ignores. */
  stamps?: boolean | 'only';
}

/** What kind of folder the walk is in, which decides what it looks for. In a `skipped` one it only takes stamps. */
type Area = 'writable' | 'locked' | 'packages' | 'skipped';

const LISTS = ['secrets', 'gitConfigs', 'locked', 'lockedByName', 'packages'] as const;
/** Other people's code, in such bulk that searching it for secrets would slow every command. */
const PACKAGES = new Set(['node_modules', 'site-packages', '__pycache__']);
const MAX_STAMPS = 50_000;
/** Synchronous file calls are many times faster than asynchronous ones, so the walk uses them and pauses this often. */
const ENTRIES_PER_TICK = 200;

const cache = new FolderCache<Scan>();

export function scanFolder(access: Access, { stamps = false }: ScanOptions = {}): Promise<Scan> {
  const { root, scope } = access;
  const area = stamps === 'only' ? 'skipped' : access.isLocked(root) ? 'locked' : 'writable';
  return cache.use(JSON.stringify([root, stamps, scope.rules]), root, (top) =>
    new Scanner(access).scan(top, area, stamps ? ignoresAbove(access, root) : undefined),
  );
}

/** What is locked by its name in a scan's folders of packages, and has appeared there since that time. */
export async function lockedAmongPackages(access: Access, { packages }: Scan, since: number): Promise<string[]> {
  const scans = await Promise.all(
    packages.map((folder) => cache.use(folder, folder, (top) => new Scanner(access).scan(top, 'packages'))),
  );
  return scans.flatMap(({ lockedByName }) => lockedByName).filter((path) => (statOf(path)?.ctimeMs ?? 0) >= since);
}

/** What a process may neither read nor write. That may include the git config, which for a worktree lies outside. */
export function secretsIn(access: Access, { secrets, gitConfigs }: Scan): string[] {
  const commonDir = repositoryAt(access.root)?.commonDir;
  const configs = new Set([...gitConfigs, ...(commonDir ? [join(commonDir, 'config')] : [])]);
  return [...secrets, ...[...configs].filter((path) => isSecretFile(access, path))];
}

/** Whether a file is secret by its content. It is read only if its name suggests a key. */
export const isSecretFile = (access: Access, path: string): boolean =>
  mayHoldSecret(path) && access.holdsSecret(path, readIfThere(realOrSame(path), MAX_KEY_BYTES));

class Scanner {
  private entries = 0;
  private stamped = 0;

  constructor(private readonly access: Access) {}

  /** `inherited` is absent where no stamps are taken. */
  async scan(folder: CachedFolder<Scan>, area: Area, inherited?: IgnoreFile[]): Promise<Scan> {
    const { stamped } = this;
    // When a folder above it is moved, another may take this one's path with no notice to either.
    const context = [statOf(folder.path)?.ino, area, inherited?.map(({ text }) => `\0${text}`) ?? 'no stamps'].join();
    const scan = await folder.get(context, (child) => this.read(folder, child, area, inherited));
    this.stamped = stamped + scan.stamps.count;
    return scan;
  }

  private async read(
    folder: CachedFolder<Scan>,
    child: (path: string) => CachedFolder<Scan>,
    area: Area,
    inherited: IgnoreFile[] | undefined,
  ): Promise<Scan> {
    const { access, stamped } = this;
    const stamps: Stamps = { files: new Map(), folders: new Map(), count: 0 };
    const scan: Scan = { secrets: [], gitConfigs: [], locked: [], lockedByName: [], packages: [], stamps };
    const entries = entriesOf(folder.path);
    const ignores = inherited && ignoresIn(folder.path, entries, inherited);
    for (const entry of entries) {
      if (++this.entries % ENTRIES_PER_TICK === 0) await nextTick();
      const path = inside(folder.path, entry.name);
      const isStamped = ignores && this.stamped < MAX_STAMPS && isSearched(access, ignores, path, entry);
      if (isStamped && fileAt(access, path, entry)) {
        const stats = statOf(path);
        stamps.files.set(path, stampOf(stats));
        this.stamped++;
        // A write through its other name would be told to another folder.
        if (stats && stats.nlink > 1) folder.invalidate();
      }
      const inner = this.inspect(folder, entry, area, scan);
      if (!entry.isDirectory() || (inner === 'skipped' && !isStamped)) continue;
      const below = await this.scan(child(path), inner, isStamped ? ignores : undefined);
      for (const list of LISTS) for (const each of below[list]) scan[list].push(each);
      stamps.folders.set(path, below.stamps);
    }
    stamps.count = this.stamped - stamped;
    return scan;
  }

  /** Notes whether an entry is secret or locked. Returns the area that its own entries are in. */
  private inspect(folder: CachedFolder<Scan>, entry: Dirent, area: Area, scan: Scan): Area {
    if (area === 'skipped') return area;
    const { access } = this;
    const path = inside(folder.path, entry.name);
    const hasLockedName = area !== 'locked' && isLockedName(entry.name);
    if (hasLockedName) scan.lockedByName.push(path);
    if (area === 'packages') return hasLockedName ? 'skipped' : area;

    const isSecret = entry.isSocket() || access.isSecret(path, entry.isDirectory());
    const locks = !isSecret && area === 'writable' && access.isLocked(path);
    const list = isSecret ? scan.secrets : locks ? scan.locked : undefined;
    if (entry.isSymbolicLink()) {
      list?.push(...targetWithin(access.root, path));
      // Where it leads can change with no change here.
      if (list) folder.invalidate();
      return 'skipped';
    }
    list?.push(path);
    if (isSecret) return 'skipped';
    if (entry.isFile() && isSecretFile(access, path)) scan.secrets.push(path);
    if (entry.name === '.git') {
      scan.gitConfigs.push(join(path, 'config'));
      return 'skipped';
    }
    const inner = locks ? 'locked' : area;
    if (!PACKAGES.has(entry.name)) return inner;
    if (inner === 'writable' && entry.isDirectory()) scan.packages.push(path);
    return 'skipped';
  }
}

function targetWithin(root: string, link: string): string[] {
  try {
    const target = realpathSync.native(link);
    return target !== root && isWithin(root, target) ? [target] : [];
  } catch {
    return [];
  }
}
