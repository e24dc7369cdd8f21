// What the reaper runs once its supervisor has died.
import { removeScratch } from './scratch.js';
import { Sweeper } from './sweep.js';

const [prefix, since, scratchStem] = process.argv.slice(2);
if (prefix && scratchStem) {
  await new Sweeper(Number(since)).sweep(prefix);
  await removeScratch(scratchStem);
}
