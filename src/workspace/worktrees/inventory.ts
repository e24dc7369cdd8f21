// What a worktree held when a child got it, so that all which the child did can be taken out again.
import { lstatSync, readdirSync } from 'node:fs';
import { setImmediate as nextTick } from 'node:timers/promises';
import type { IsCache } from './build-caches.js';

/** Each path from the top. A folder's value tells it from another of the same name, and any other's is empty. */
export type Inventory = Map<string, string>;

const ENTRIES_PER_TICK = 500;

function folderStamp(path: string): string {
  const { ino, mode } = lstatSync(path);
  return `${ino} ${mode}`;
}

/** Calls `visit` for each entry but the top's `.git`, and enters the folders for which it returns true. */
async function visitAll(top: string, visit: (path: string, isFolder: boolean) => boolean): Promise<void> {
  const folders = [''];
  let count = 0;
  for (const folder of folders) {
    for (const entry of readdirSync(`${top}/${folder}`, { withFileTypes: true })) {
      const path = folder + entry.name;
      if (path !== '.git' && visit(path, entry.isDirectory())) folders.push(`${path}/`);
      if (++count % ENTRIES_PER_TICK === 0) await nextTick();
    }
  }
}

export async function takeInventory(top: string, isCache: IsCache): Promise<Inventory> {
  const inventory: Inventory = new Map();
  await visitAll(top, (path, isFolder) => {
    if (isCache(path, isFolder)) return false;
    inventory.set(path, isFolder ? folderStamp(`${top}/${path}`) : '');
    return isFolder;
  });
  return inventory;
}

export interface Difference {
  /** The outermost paths that are new or changed, caches aside. */
  changed: string[];
  /** Paths of the inventory that were changed or removed. */
  lost: string[];
  caches: string[];
}

/** What has happened since `readyAt`. No program can set back a file's change time. */
export async function differenceOf(
  top: string,
  inventory: Inventory,
  readyAt: number,
  isCache: IsCache,
): Promise<Difference> {
  const lost = new Set(inventory.keys());
  const [changed, caches]: [string[], string[]] = [[], []];
  await visitAll(top, (path, isFolder) => {
    const file = `${top}/${path}`;
    const stamp = inventory.get(path);
    const isSame = isFolder ? stamp === folderStamp(file) : stamp === '' && lstatSync(file).ctimeMs <= readyAt;
    if (isSame) lost.delete(path);
    else (stamp === undefined && isCache(path, isFolder) ? caches : changed).push(path);
    return isFolder && isSame;
  });
  return { changed, lost: [...lost], caches };
}
