import { type ChildProcess, spawn } from 'node:child_process';
import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import type { Socket } from 'node:net';
import { join } from 'node:path';

/** Its input gets one line at most, so the reads are over only when the last writer, the supervisor, has died. */
const WAIT_THEN_RUN = 'read -r wills; read _; exec "$@" "$wills"';

export interface Will {
  module: string;
  data: object;
}

/**
 * Sweeps up after the supervisor's death. Until then it is a sleeping shell, which costs about a millisecond to start.
 * It has a session of its own, so a signal from the terminal or to our group passes it by.
 */
export class Reaper {
  private shell: ChildProcess | undefined;
  /** A private folder. The reaper is told its name, since it must not obey one that someone else has made. */
  private wills: string | undefined;
  private serial = 0;

  constructor(
    private readonly prefix: string,
    private readonly since: number,
    /** How the paths of our scratch folders begin. */
    private readonly scratchStem: string,
  ) {}

  watch(): void {
    if (this.shell) return;
    const script = createRequire(import.meta.url).resolve('#built/src/process/reap');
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
    if (this.wills) shell.stdin?.write(`${this.wills}\n`);
  }

  bequeath(will: Will): () => void {
    // Systems clear out old temporary files. A reaper hears of one folder only, so a new one takes over.
    if (this.wills && !existsSync(this.wills)) void this.dismiss();
    this.watch();
    if (!this.wills) {
      this.wills = mkdtempSync(this.scratchStem);
      this.shell?.stdin?.write(`${this.wills}\n`);
    }
    const file = join(this.wills, String(this.serial++));
    writeFileSync(file, JSON.stringify(will));
    return () => rmSync(file, { force: true });
  }

  async dismiss(): Promise<void> {
    const { shell } = this;
    this.wills = undefined;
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
