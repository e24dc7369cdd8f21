// Cargo does not notice that a project has moved, although `env!("CARGO_MANIFEST_DIR")` compiles its path in.
import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { pathsIn, readIfThere } from '../../util/files/io.js';
import { isWithin, realOrSame, upFrom } from '../../util/files/paths.js';
import { extrasOf } from './origin.js';

/** If commands last saw the worktree `top` at another path than `seenAt`, makes Cargo build again what holds that path. */
export function noteCargoPath(top: string, root: string, seenAt: string): void {
  const note = join(extrasOf(top), 'caches', 'seen-at');
  const former = readIfThere(note);
  if (former === seenAt) return;
  const projects = [...upFrom(root).filter((folder) => isWithin(top, folder)), ...pathsIn(root)];
  const kinds = former ? projects.flatMap((folder) => pathsIn(join(folder, 'target'))) : [];
  // A cross build has one more level of folders.
  for (const profile of [...kinds, ...kinds.flatMap(pathsIn)]) {
    const fingerprints = join(profile, '.fingerprint');
    if (!existsSync(fingerprints) || realOrSame(fingerprints) !== fingerprints) continue;
    const stale = pathsIn(join(profile, 'deps')).filter((file) => file.endsWith('.d') && usesPath(file, former));
    const hashes = new Set(stale.map((file) => basename(file, '.d').split('-').at(-1)));
    for (const path of pathsIn(fingerprints))
      if (hashes.has(path.split('-').at(-1))) rmSync(path, { recursive: true, force: true });
  }
  mkdirSync(dirname(note), { recursive: true });
  writeFileSync(note, seenAt);
}

/** rustc lists each variable that it read in a unit's `.d` file. */
const usesPath = (file: string, path: string): boolean =>
  readIfThere(file)
    .split('\n')
    .some((line) => line.startsWith('# env-dep:') && line.includes(path));
