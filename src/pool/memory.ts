import { readFileSync } from 'node:fs';
import { totalmem } from 'node:os';

/** Bytes that a new process could have, within a container's limit if there is one. */
export function freeMemory(): number {
  const limit = process.constrainedMemory();
  return process.availableMemory() + (limit > 0 && limit < totalmem() ? reclaimable() : 0);
}

/** A control group counts cached files as used, although it drops them on demand. */
function reclaimable(): number {
  for (const file of ['/sys/fs/cgroup/memory.stat', '/sys/fs/cgroup/memory/memory.stat']) {
    try {
      return Number(/^inactive_file (\d+)/m.exec(readFileSync(file, 'utf8'))?.[1] ?? 0);
    } catch {
      // The other version of control groups is in use.
    }
  }
  return 0;
}
