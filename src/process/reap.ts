// What the reaper runs once its supervisor has died.
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Cleanup } from './reaper.js';
import { removeScratch } from './scratch.js';
import { Sweeper } from './sweep.js';

const [prefix, since, scratchStem, cleanups = ''] = process.argv.slice(2);
if (prefix && scratchStem) {
  await new Sweeper(Number(since)).sweep(prefix);
  for (const name of await readdir(cleanups).catch(() => [])) await runCleanup(join(cleanups, name)).catch(() => {});
  await removeScratch(scratchStem);
}

async function runCleanup(file: string): Promise<void> {
  const { module, data }: Cleanup = JSON.parse(await readFile(file, 'utf8'));
  await (await import(module)).cleanUp(data);
}
