// What the reaper runs once its supervisor has died.
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Will } from './reaper.js';
import { removeScratch } from './scratch.js';
import { Sweeper } from './sweep.js';

const [prefix, since, scratchStem, wills = ''] = process.argv.slice(2);
if (prefix && scratchStem) {
  await new Sweeper(Number(since)).sweep(prefix);
  for (const name of await readdir(wills).catch(() => [])) await carryOut(join(wills, name)).catch(() => {});
  await removeScratch(scratchStem);
}

async function carryOut(file: string): Promise<void> {
  const { module, data }: Will = JSON.parse(await readFile(file, 'utf8'));
  await (await import(module)).execute(data);
}
