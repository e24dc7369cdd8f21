import type { ChildProcess } from 'node:child_process';
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { once } from 'node:events';
import { execa, type Options } from 'execa';
import { lacksDescriptors, OUT_OF_DESCRIPTORS } from '../util/errors.js';

export interface Spawned {
  child: ChildProcess;
  /** If it could not be started: why, such as `ENOENT`. */
  failure?: Promise<string>;
}

/**
 * With no file descriptor left for the pipes, execa throws before it listens for the process's `error`, which would then
 * end our own process. Node announces each process that it makes, so that one can still be got hold of.
 */
export function spawn(command: string, args: readonly string[] | undefined, options: Options): Spawned {
  let made: ChildProcess | undefined;
  const note = (message: unknown): void => {
    made = (message as { process: ChildProcess }).process;
  };
  subscribe('child_process', note);
  try {
    const subprocess = execa(command, args, options);
    const child = subprocess as unknown as ChildProcess;
    return child.pid === undefined ? { child, failure: subprocess.then(describe) } : { child };
  } catch (error) {
    if (!made || made.pid !== undefined) throw error;
    return { child: made, failure: once(made, 'error').then(([cause]) => describe(cause)) };
  } finally {
    unsubscribe('child_process', note);
  }
}

function describe(error: { code?: string }): string {
  return lacksDescriptors(error) ? `${error.code}: ${OUT_OF_DESCRIPTORS}` : (error.code ?? 'EINVAL');
}
