import type { ChildProcess } from 'node:child_process';
import type { Socket } from 'node:net';
import { type Duplex, PassThrough, type Readable, type Writable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { within } from '../util/within.js';
import { type ProcessExit, spawn } from './spawn.js';

/** Enough for the cause of a crash to outlast the native stack trace that follows it. */
const TAIL_BYTES = 16_384;
/** How long the last output may take to be read. Only a stalled reader or an escaped descendant needs the limit. */
const DRAIN_MS = 250;

const MAX_SPARED_MS = 8000;
const SPARED_LOOK_MS = 50;

export const IS_WINDOWS = process.platform === 'win32';

export interface ProcessOptions {
  command: string;
  args?: readonly string[];
  cwd?: string;
  /** The whole environment: nothing of ours is inherited. */
  env: Record<string, string>;
  channel?: boolean;
  /** A scratch folder of its own, which is removed once it has gone. */
  scratch?: string;
}

/** A process in a group of its own. Its descendants end when it ends, and it ends when we do. */
export class Supervised {
  readonly pid: number | undefined;
  readonly stdin: Writable;
  /** Output that nobody starts to read in the same turn of the event loop is dropped. So is that of `channel`. */
  readonly stdout: Readable;
  readonly stderr: Readable;
  readonly channel: Duplex | undefined;
  /** Resolves once the process and its descendants are gone. Never rejects. */
  readonly exited: Promise<ProcessExit>;
  private readonly child: ChildProcess | undefined;
  private readonly ended: Promise<ProcessExit>;
  private readonly pipes: Duplex[];
  private tail = Buffer.alloc(0);
  private mustFinish = (): boolean => false;
  private sparedUntil: number | undefined;

  constructor({ command, args, cwd, env, channel }: ProcessOptions, sweep: () => Promise<void>) {
    const { child, ended } = spawn(command, args, {
      cwd,
      env,
      // Windows ends our children when we die, but only those that are not detached.
      detached: !IS_WINDOWS,
      stdio: channel ? ['pipe', 'pipe', 'pipe', 'pipe'] : ['pipe', 'pipe', 'pipe'],
    });
    this.child = child;
    this.ended = ended;
    this.pid = child?.pid;
    const pipe = (fd: number): Duplex =>
      ((child?.stdio?.[fd] as Duplex | undefined) ?? new PassThrough().end()).on('error', () => {});
    this.pipes = (channel ? [0, 1, 2, 3] : [0, 1, 2]).map(pipe);
    [this.stdin, this.stdout, this.stderr, this.channel] = this.pipes as [Duplex, Duplex, Duplex, Duplex?];
    this.stderr.on('data', (chunk: Buffer | string) => {
      this.tail = Buffer.concat([this.tail, Buffer.from(chunk.slice(-TAIL_BYTES))]).subarray(-TAIL_BYTES);
    });

    setImmediate(() => {
      for (const output of [this.stdout, this.channel]) if (output?.readableFlowing === null) output.resume();
    });

    this.exited = this.ended.then(async (exit) => {
      if (exit.spawnError) return exit;
      await sweep();
      await within(
        DRAIN_MS,
        Promise.allSettled(this.pipes.slice(1).map((pipe) => finished(pipe, { writable: false }))),
      );
      this.unref();
      return exit;
    });
  }

  errorTail(): string {
    return this.tail.toString();
  }

  /** While this holds, the process is doing something that must not be cut off, so `stop` waits a few seconds. */
  spareWhile(mustFinish: () => boolean): void {
    this.mustFinish = mustFinish;
  }

  /** Closes its input, then sends SIGTERM, then SIGKILL, `graceMs` apart. With 0 it is killed at once. */
  async stop(graceMs: number): Promise<ProcessExit> {
    this.child?.ref();
    if (graceMs > 0) {
      if (this.mustFinish()) await this.spare();
      this.stdin.end();
      if (!(await within(graceMs, this.ended))) this.signal('SIGTERM');
      await within(graceMs, this.ended);
    }
    if (this.mustFinish()) await this.spare();
    this.signal('SIGKILL');
    return this.exited;
  }

  unref(): void {
    this.child?.unref();
    for (const pipe of this.pipes) (pipe as Partial<Socket>).unref?.();
  }

  private async spare(): Promise<void> {
    this.sparedUntil ??= performance.now() + MAX_SPARED_MS;
    while (performance.now() < this.sparedUntil && this.mustFinish()) {
      if (await within(SPARED_LOOK_MS, this.ended)) return;
    }
  }

  private signal(signal: NodeJS.Signals): void {
    // Until we have collected its exit status, its id cannot pass to another process or group.
    if (this.pid === undefined || this.child?.exitCode !== null || this.child.signalCode !== null) return;
    if (IS_WINDOWS) {
      spawn('taskkill', ['/T', '/F', '/PID', String(this.pid)], { stdio: 'ignore' });
      return;
    }
    try {
      process.kill(-this.pid, signal);
    } catch {
      // The group has only just emptied, or has passed to another user.
    }
  }
}
