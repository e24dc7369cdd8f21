// A worktree whose child has left is kept for the next one, since resetting it costs a fraction of making another.
import { randomUUID } from 'node:crypto';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { mkdir, rename, rm, utimes, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Processes } from '../../process/processes.js';
import { isWithin } from '../../util/files/paths.js';
import { type Git, toText } from '../git/git.js';
import { extrasOf, type Origin } from '../sandbox/origin.js';
import { statOf } from '../sandbox/stamps.js';
import { type IsCache, isBuildInfo } from './build-caches.js';
import { removeStaleBytecode } from './bytecode.js';
import { differenceOf, type Inventory } from './inventory.js';

/** A worktree as its child got it. It is held in memory, where no command can change it. */
export interface Ready {
  /** Worktrees with the same key were prepared alike, and their children were equally confined. */
  key: string;
  top: string;
  origin: Origin;
  start: string;
  readyAt: number;
  inventory: Inventory;
  index: { bytes: Buffer; writtenAt: Date };
}

export interface Spare extends Ready {
  folder: string;
  /** Ignored files were taken out of it, which may be the outputs that a compiler's notes speak of. */
  hasLostOutputs: boolean;
}

const PATHS_PER_COMMAND = 500;
const IDLE_MS = 10 * 60_000;

export class Spares {
  private readonly idle = new Map<Spare, () => void>();
  private readonly removing = new Set<Promise<void>>();

  constructor(private readonly processes: Processes) {}

  /** Moves a worktree's files out of its child's way. */
  async keep(ready: Ready, hasLostOutputs: boolean): Promise<void> {
    // It still begins with the run's id, by which `gc` finds it.
    const spare = { ...ready, hasLostOutputs, folder: `${ready.top}.spare-${randomUUID().slice(0, 8)}` };
    const cancel = this.processes.cleanUpAfterCrash('#built/src/workspace/worktrees/spares', { folder: spare.folder });
    await rename(ready.top, spare.folder);
    const timer = setTimeout(() => this.drop(spare), IDLE_MS).unref();
    this.idle.set(spare, () => {
      clearTimeout(timer);
      cancel();
    });
    await moveCaches(ready.top, spare.folder);
  }

  /** The latest, whose caches are the warmest. */
  take(key: string): Spare | undefined {
    const spare = [...this.idle.keys()].findLast((each) => each.key === key);
    if (spare) this.release(spare);
    return spare;
  }

  async close(): Promise<void> {
    for (const spare of this.idle.keys()) this.drop(spare);
    await Promise.all(this.removing);
  }

  private release(spare: Spare): void {
    this.idle.get(spare)?.();
    this.idle.delete(spare);
  }

  private drop(spare: Spare): void {
    const forget = this.idle.get(spare);
    this.idle.delete(spare);
    const removed = cleanUp(spare)
      .catch(() => {})
      .finally(() => {
        forget?.();
        this.removing.delete(removed);
      });
    this.removing.add(removed);
  }
}

export async function cleanUp({ folder }: Pick<Spare, 'folder'>): Promise<void> {
  for (const path of [folder, extrasOf(folder)]) await rm(path, { recursive: true, force: true });
}

async function moveCaches(from: string, to: string): Promise<void> {
  const source = join(extrasOf(from), 'caches');
  if (!existsSync(source)) return;
  await mkdir(extrasOf(to), { recursive: true });
  await rename(source, join(extrasOf(to), 'caches'));
}

export function indexOf({ repository }: Git): Ready['index'] {
  const file = join(repository.gitDir, 'index');
  return { bytes: readFileSync(file), writtenAt: statOf(file)?.mtime ?? new Date(0) };
}

/**
 * Gives a new, empty worktree a spare's files, as they are in the commit `start`. It throws if the earlier child changed
 * something that git cannot put back, such as an installed package.
 */
export async function reuse(spare: Spare, git: Git, start: string, isCache: (top: string) => IsCache): Promise<void> {
  const { top, gitDir } = git.repository;
  const { folder, inventory, readyAt, index } = spare;
  const { changed, lost, caches } = await differenceOf(folder, inventory, readyAt, isCache(folder));
  for (const path of changed) await rm(join(folder, path), { recursive: true });
  const pointer = readFileSync(join(top, '.git'));
  rmSync(join(folder, '.git'), { recursive: true, force: true });
  writeFileSync(join(folder, '.git'), pointer);
  await rm(top, { recursive: true });
  await rename(folder, top);
  await moveCaches(folder, top);
  await cleanUp(spare);
  await writeFile(join(gitDir, 'index'), index.bytes);
  await utimes(join(gitDir, 'index'), index.writtenAt, index.writtenAt);

  const checkOut = (commit: string): Promise<string> => git.run(['read-tree', '--reset', '-u', commit]);
  await checkOut(spare.start);
  const missing = lost.find((path) => !statOf(join(top, path)));
  if (missing) throw new Error(`${missing} cannot be put back.`);
  const switched =
    start === spare.start ? [] : await git.list(['diff-tree', '-r', '-z', '--name-only', spare.start, start]);
  if (switched.length > 0) await checkOut(start);

  for (const file of [...lost, ...switched.map(toText)].filter((path) => path.endsWith('.py')))
    removeStaleBytecode(join(top, file));
  if (spare.hasLostOutputs) for (const path of caches.filter(isBuildInfo)) rmSync(join(top, path), { force: true });
  // What git does not ignore is a child's work, whatever it is called.
  const unsure = caches.filter((path) => !spare.origin.environments.some((folder) => isWithin(folder, path)));
  while (unsure.length > 0)
    await git.run(['--literal-pathspecs', 'clean', '-ffdq', '--', ...unsure.splice(0, PATHS_PER_COMMAND)]);
}
