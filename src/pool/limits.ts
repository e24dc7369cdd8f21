import { readFileSync } from 'node:fs';
import { totalmem } from 'node:os';

const THREAD_BYTES = 16 * 2 ** 20;
const MEMORY_READ_MS = 100;
/** What a host needs for itself, before it has any children. */
const HOST_FILES = 48;

/** The share of a host's spare files that is for connections to models. The rest is for its threads and their tools. */
export const FILES_FOR_MODELS = 2 / 3;

let lastRead = { at: Number.NEGATIVE_INFINITY, bytes: 0 };

/** Bytes that a new process could have, within a container's limit if there is one. */
export function freeMemory(): number {
  // macOS counts its cache as used, so there next to nothing ever looks free.
  if (process.platform === 'darwin') return totalmem() / 4;
  if (performance.now() - lastRead.at < MEMORY_READ_MS) return lastRead.bytes;
  const limit = process.constrainedMemory();
  const bytes = process.availableMemory() + (limit > 0 && limit < totalmem() ? reclaimable() : 0);
  lastRead = { at: performance.now(), bytes };
  return bytes;
}

/** How many threads the whole of this machine's, or this container's, memory can hold. */
export function threadCapacity(): number {
  return Math.max(1, Math.floor(Math.min(totalmem(), process.constrainedMemory() || totalmem()) / THREAD_BYTES));
}

/** How many files one process may have open, besides a host's own. Only Linux says; elsewhere it is seldom low. */
export function spareFiles(): number {
  return (
    Number(/^Max open files +(\d+)/m.exec(systemFile('/proc/self/limits'))?.[1] ?? Number.POSITIVE_INFINITY) -
    HOST_FILES
  );
}

/** A control group counts cached files as used, although it drops them on demand. Its two versions differ in path. */
function reclaimable(): number {
  const figures = systemFile('/sys/fs/cgroup/memory.stat') || systemFile('/sys/fs/cgroup/memory/memory.stat');
  return Number(/^inactive_file (\d+)/m.exec(figures)?.[1] ?? 0);
}

function systemFile(path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return '';
  }
}
