import type { Duplex, Readable, Writable } from 'node:stream';

export interface ProcessOptions {
  command: string;
  args?: readonly string[];
  cwd?: string;
  /** The whole environment: nothing of ours is inherited. */
  env: Record<string, string>;
  /** Opens a two-way pipe as the process's file descriptor 3. */
  channel?: boolean;
}

export interface ProcessExit {
  code: number | null;
  signal: NodeJS.Signals | null;
  /** Why it could not be started, such as `ENOENT`. */
  spawnError?: string;
}

/** A process in a group of its own. Its descendants end when it ends, and it ends when we do. */
export interface Supervised {
  readonly pid: number | undefined;
  readonly stdin: Writable;
  /** Output that nobody starts to read in the same turn of the event loop is dropped. So is that of `channel`. */
  readonly stdout: Readable;
  readonly stderr: Readable;
  readonly channel: Duplex | undefined;
  /** Resolves once the process and its descendants are gone. Never rejects. */
  readonly exited: Promise<ProcessExit>;
  /** The last few kilobytes of its standard error. */
  errorTail(): string;
  /** Closes its input, then sends SIGTERM, then SIGKILL, `graceMs` apart. With 0 it is killed at once. */
  stop(graceMs: number): Promise<ProcessExit>;
  /** Lets our own process exit although this one still runs. */
  unref(): void;
}

export interface Processes {
  start(options: ProcessOptions): Supervised;
  /** Makes a private folder for a process. It lasts until the caller removes it, or we close or die. */
  scratch(): Promise<string>;
  /**
   * If we die before what this returns is called, the reaper ends our processes and then calls `cleanUp(data)` in
   * `module`, which is one of ours, named as `#built/…`.
   */
  cleanUpAfterCrash(module: string, data: object): () => void;
  /** Kills all that still runs, and the reaper. */
  close(): Promise<void>;
}
