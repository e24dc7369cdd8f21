import { statSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { isWithin, realPath } from '../files/paths.js';

/** Of a client's roots, the one that it started us in, or else the first. With none that is a folder here, ours. */
export function folderOf(roots: readonly { uri: string }[]): string {
  const folders = roots.flatMap(({ uri }) => {
    try {
      const path = fileURLToPath(uri);
      return statSync(path).isDirectory() ? realPath(path) : [];
    } catch {
      return [];
    }
  });
  const here = process.cwd();
  return folders.find((folder) => isWithin(folder, here)) ?? folders[0] ?? here;
}
