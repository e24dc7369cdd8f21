import { mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { resolve } from 'node:path';
import type { Processes, Supervised } from './processes.js';
import { Reaper } from './reaper.js';
import { removeScratch } from './scratch.js';
import { IS_WINDOWS, SupervisedProcess } from './supervised.js';
import { Sweeper } from './sweep.js';
import { newTagPrefix, tagged, tagOf } from './tags.js';

export function createProcesses(): Processes {
  const prefix = newTagPrefix();
  const scratchStem = resolve(tmpdir(), `offshoot-${prefix}-`);
  // Windows shows nobody's environment, so there we rely on its job objects and on `taskkill`.
  const sweeper = IS_WINDOWS ? undefined : new Sweeper();
  const reaper = sweeper && new Reaper(prefix, sweeper.since, scratchStem);
  const running = new Set<Supervised>();
  let serial = 0;
  let hasScratch = false;

  return {
    start(options) {
      reaper?.watch();
      const tag = tagOf(prefix, serial++);
      const started = new SupervisedProcess(tagged(options, tag), async () => sweeper?.sweep(tag));
      running.add(started);
      void started.exited.then(() => running.delete(started));
      return started;
    },

    scratch() {
      reaper?.watch();
      hasScratch = true;
      return mkdtemp(scratchStem);
    },

    cleanUpAfterCrash(module, data) {
      hasScratch = true;
      return reaper?.cleanUpAfterCrash({ module, data }) ?? (() => {});
    },

    async close() {
      while (running.size > 0) await Promise.all([...running].map((each) => each.stop(0)));
      if (hasScratch) await removeScratch(scratchStem);
      await reaper?.dismiss();
    },
  };
}
