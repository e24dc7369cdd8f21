import type { Artifact } from '../../contract/result.js';
import type { Processes } from '../../process/processes.js';
import { Access, type AccessScope } from './access.js';
import { trackChanges } from './changes.js';
import { guardLockedPaths } from './locked-paths.js';
import { type Scan, type ScanOptions, scanFolder } from './scan.js';

/** For a child that shares its folder with others: is told of each file that its process changed. */
export interface ChangeListener {
  childId: string;
  changed(artifact: Artifact): void;
}

export interface FolderWatch {
  /** Absent if there was nothing to watch for. */
  before?: Scan;
  /** Call it once the process has gone. Returns the locked paths that the process wrote, which have been undone. */
  finish(): Promise<string[]>;
}

/** Watches a folder while a command or an external agent works in it. */
export async function watchFolder(
  processes: Processes,
  scope: AccessScope,
  listener?: ChangeListener,
): Promise<FolderWatch> {
  const hasLocks = scope.sandbox === 'workspace-write';
  if (scope.sandbox === 'read-only' || (!hasLocks && !listener)) return { finish: async () => [] };
  const access = new Access(scope);
  const options: ScanOptions = { stamps: hasLocks ? listener !== undefined : 'only' };
  const changesBetween = listener && trackChanges(listener.childId, access);
  const before = await scanFolder(access, options);
  const renamed = (from: string, name: string): void =>
    listener?.changed({
      type: 'aside',
      name,
      note: `${from} appeared while a command ran, and was renamed to ${name}`,
    });
  const undoLocked = hasLocks && guardLockedPaths(processes, scope, before, options, renamed);

  async function finish(): Promise<string[]> {
    try {
      return undoLocked ? await undoLocked() : [];
    } finally {
      for (const artifact of changesBetween?.(before, await scanFolder(access, options)) ?? [])
        listener?.changed(artifact);
    }
  }
  return { before, finish };
}
