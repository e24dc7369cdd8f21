import { readFileSync } from 'node:fs';
import { totalmem } from 'node:os';

const THREAD_BYTES = 16 * 2 ** 20;

/** Bytes that a new process could have, within a container's limit if there is one. */
export function freeMemory(): number {
  const limit = process.constrainedMemory();
  return process.availableMemory() + (limit > 0 && limit < totalmem() ? reclaimable() : 0);
}

/** How many threads the whole of this machine's, or this container's, memory can hold. */
export function threadCapacity(): number {
  return Math.max(1, Math.floor(Math.min(totalmem(), process.constrainedMemory() || totalmem()) / THREAD_BYTES));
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
