// Linux's notices of changes in folders, where they can be relied on.
import { readFileSync, statfsSync, watch } from 'node:fs';
import { setImmediate as nextTick } from 'node:timers/promises';

/** ext4, XFS, Btrfs, tmpfs, OverlayFS, ZFS and F2FS. A shared or remote one says nothing of what others write. */
const LOCAL_FILE_SYSTEMS = [0xef53, 0x58465342, 0x9123683e, 0x01021994, 0x794c7630, 0x2fc12fc1, 0xf2f52010];

const listeners = new Set<() => void>();
let limits: { watches: number; queue: number } | undefined;
/** The notices that the kernel has queued in this turn of the event loop. */
let queued = 0;

/** Gives what ends the watch, or nothing if a change in this folder could go unnoticed. */
export function onFolderChange(folder: string, changed: () => void): (() => void) | undefined {
  const listener = (): void => changed();
  try {
    // The user's editor and build tools share these watches, so most are left to them.
    limits ??= { watches: setting('max_user_watches') / 4, queue: setting('max_queued_events') };
    if (listeners.size >= limits.watches || !LOCAL_FILE_SYSTEMS.includes(statfsSync(folder).type)) return undefined;
    const watcher = watch(folder, { persistent: false }, () => {
      countNotice();
      changed();
    }).on('error', changed);
    listeners.add(listener);
    return () => {
      listeners.delete(listener);
      watcher.close();
      countNotice();
    };
  } catch {
    return undefined;
  }
}

/** Resolves once every change that came before the call has been told. That takes one whole turn of the event loop. */
export async function changesTold(): Promise<void> {
  await nextTick();
  await nextTick();
}

/** A full queue drops notices, and Node does not pass that on. So after a flood, every folder counts as changed. */
function countNotice(): void {
  if (++queued > 1) return;
  setImmediate(() => {
    if (queued >= (limits?.queue ?? 0) / 2) for (const listener of listeners) listener();
    queued = 0;
  });
}

const setting = (name: string): number => Number(readFileSync(`/proc/sys/fs/inotify/${name}`, 'utf8'));
