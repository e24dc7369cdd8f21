import type { ChildProcess, SpawnOptions } from 'node:child_process';
import crossSpawn from 'cross-spawn';
import { lacksDescriptors, OUT_OF_DESCRIPTORS } from '../util/errors.js';

export interface ProcessExit {
  code: number | null;
  signal: NodeJS.Signals | null;
  /** Why it could not be started, such as `ENOENT`. */
  spawnError?: string;
}

export interface Spawned {
  /** One that could not be started may be missing, or have no pipes. */
  child?: ChildProcess;
  /** Never rejects. */
  ended: Promise<ProcessExit>;
}

/** Node throws some of the reasons why a process cannot start, and emits the others. */
export function spawn(command: string, args: readonly string[] | undefined, options: SpawnOptions): Spawned {
  try {
    const child = crossSpawn(command, args, { ...options, windowsHide: true });
    const ended = new Promise<ProcessExit>((resolve) => {
      child.on('error', (error) => resolve(notStarted(error)));
      child.once('exit', (code, signal) => resolve({ code, signal }));
    });
    return { child, ended };
  } catch (error) {
    return { ended: Promise.resolve(notStarted(error as Error)) };
  }
}

function notStarted(error: NodeJS.ErrnoException): ProcessExit {
  const spawnError = lacksDescriptors(error) ? `${error.code}: ${OUT_OF_DESCRIPTORS}` : (error.code ?? 'EINVAL');
  return { code: null, signal: null, spawnError };
}
