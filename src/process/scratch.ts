import { readdir, rm } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';

export async function removeScratch(stem: string): Promise<void> {
  const folder = dirname(stem);
  for (const name of (await readdir(folder)).filter((each) => each.startsWith(basename(stem))))
    await rm(join(folder, name), { recursive: true, force: true, maxRetries: 2 });
}
