import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { resolve } from 'node:path';
import { Reaper } from './reaper.js';
import { removeScratch } from './scratch.js';
import { IS_WINDOWS, type ProcessOptions, Supervised } from './supervised.js';
import { Sweeper } from './sweep.js';
import { newTagPrefix, tagged, tagOf } from './tags.js';

/** A socket's path may have 103 bytes, and macOS's own temporary folder takes half of those. */
const temporaryFolder = (): string => (process.platform === 'darwin' ? '/tmp' : tmpdir());

/** Starts processes and makes scratch folders, and sees to it that none outlives us. */
export class Processes {
  private readonly prefix = newTagPrefix();
  private readonly scratchStem = resolve(temporaryFolder(), `offshoot-${this.prefix}-`);
  /** Windows shows nobody's environment, so there we rely on its job objects and on `taskkill`. */
  private readonly sweeper = IS_WINDOWS ? undefined : new Sweeper();
  private readonly reaper = this.sweeper && new Reaper(this.prefix, this.sweeper.since, this.scratchStem);
  private readonly running = new Set<Supervised>();
  private serial = 0;
  private hasScratch = false;

  start(options: ProcessOptions): Supervised {
    this.reaper?.watch();
    const tag = tagOf(this.prefix, this.serial++);
    const started = new Supervised(tagged(options, tag), async () => {
      await this.sweeper?.sweep(tag, group);
      forgetGroup?.();
      if (options.scratch) await rm(options.scratch, { recursive: true, force: true }).catch(() => {});
    });
    const group: number | undefined = this.sweeper?.needsGroups ? started.pid : undefined;
    const forgetGroup = group ? this.cleanUpAfterCrash('#built/src/process/sweep', { tag, group }) : undefined;
    this.running.add(started);
    void started.exited.then(() => this.running.delete(started));
    return started;
  }

  /** Makes a private folder for a process. It lasts until the caller removes it, or we close or die. */
  scratch(): Promise<string> {
    this.reaper?.watch();
    this.hasScratch = true;
    return mkdtemp(this.scratchStem);
  }

  /**
   * If we die before what this returns is called, the reaper ends our processes and then calls `cleanUp(data)` in
   * `module`, which is one of ours, named as `#built/…`.
   */
  cleanUpAfterCrash(module: string, data: object): () => void {
    this.hasScratch = true;
    return this.reaper?.cleanUpAfterCrash({ module, data }) ?? (() => {});
  }

  async close(): Promise<void> {
    while (this.running.size > 0) await Promise.all([...this.running].map((each) => each.stop(0)));
    if (this.hasScratch) await removeScratch(this.scratchStem);
    await this.reaper?.dismiss();
  }
}
