import { statSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { attempt } from '../../util/errors.js';
import { isWithin, realPath } from '../../util/files/paths.js';

/** The client's root that it started us in, or else its first. If no root is a local folder, our working folder. */
export function folderOf(roots: readonly { uri: string }[]): string {
  const folders = roots
    .flatMap(({ uri }) => attempt(() => fileURLToPath(uri)) ?? [])
    .flatMap((path) => attempt(() => statSync(path).isDirectory() && realPath(path)) || []);
  const here = process.cwd();
  return folders.find((folder) => isWithin(folder, here)) ?? folders[0] ?? here;
}
