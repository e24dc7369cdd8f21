// What the reaper runs once its supervisor has died.
import { readdirSync, rmSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { Sweeper } from './sweep.js';

const [prefix, since, scratchStem] = process.argv.slice(2);
if (prefix && scratchStem) {
  await new Sweeper(Number(since)).sweep(prefix);
  const folder = dirname(scratchStem);
  for (const name of readdirSync(folder).filter((each) => each.startsWith(basename(scratchStem))))
    rmSync(join(folder, name), { recursive: true, force: true });
}
