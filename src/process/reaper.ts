import { type ChildProcess, spawn } from 'node:child_process';
import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import type { Socket } from 'node:net';
import { join } from 'node:path';
import { load } from '../util/files/paths.js';

/** We send the shell one line at most, so its second `read` returns only when we have died and the pipe has closed. */
const WAIT_THEN_RUN = 'read -r cleanups; read _; exec "$@" "$cleanups"';

export interface Cleanup {
  module: string;
  data: object;
}

/**
 * Ends our processes and removes our files if the supervisor dies. Until then it is a sleeping shell, which costs about
 * a millisecond to start. It has a session of its own, so a signal from the terminal or to our group does not reach it.
 */
export class Reaper {
  private shell: ChildProcess | undefined;
  /** A private folder with a file for each cleanup. The reaper is told its name, so that nobody else can supply one. */
  private cleanups: string | undefined;
  private serial = 0;

  constructor(
    private readonly prefix: string,
    private readonly since: number,
    private readonly scratchStem: string,
  ) {}

  watch(): void {
    if (this.shell) return;
    const script = load.resolve('#built/src/process/reap');
    const command = [process.execPath, script, this.prefix, String(this.since), this.scratchStem];
    const shell = spawn('/bin/sh', ['-c', WAIT_THEN_RUN, 'offshoot-reaper', ...command], {
      cwd: '/',
      // Under Electron, `execPath` is Node only with this variable.
      env: { ELECTRON_RUN_AS_NODE: '1' },
      detached: true,
      stdio: ['pipe', 'ignore', 'ignore'],
    });
    this.shell = shell;
    shell.on('error', () => this.forget(shell));
    shell.on('exit', (_, signal) => this.forget(shell) && signal && this.watch());
    shell.unref();
    (shell.stdin as Socket | null)?.on('error', () => {}).unref();
    if (this.cleanups) shell.stdin?.write(`${this.cleanups}\n`);
  }

  cleanUpAfterCrash(cleanup: Cleanup): () => void {
    // Systems clear out old temporary files. A reaper can be told of one folder only, so a new reaper is started.
    if (this.cleanups && !existsSync(this.cleanups)) void this.dismiss();
    this.watch();
    if (!this.cleanups) {
      this.cleanups = mkdtempSync(this.scratchStem);
      this.shell?.stdin?.write(`${this.cleanups}\n`);
    }
    const file = join(this.cleanups, String(this.serial++));
    writeFileSync(file, JSON.stringify(cleanup));
    return () => rmSync(file, { force: true });
  }

  async dismiss(): Promise<void> {
    const { shell } = this;
    this.cleanups = undefined;
    if (!shell || !this.forget(shell)) return;
    shell.ref();
    await new Promise((resolve) => shell.on('close', resolve).kill('SIGKILL'));
  }

  private forget(shell: ChildProcess): boolean {
    if (this.shell !== shell) return false;
    this.shell = undefined;
    return true;
  }
}
