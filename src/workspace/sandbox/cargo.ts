// Cargo does not notice that a project has moved, although `env!("CARGO_MANIFEST_DIR")` compiles its path in.

import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { pathsIn, readIfThere } from '../../util/files/io.js';
import { isWithin, realOrSame, upFrom } from '../../util/files/paths.js';
import { extrasOf } from './origin.js';
import { cargoHome, projectFolders } from './toolchain-data.js';

const TARGET_DIR = /^[^#\n]*\btarget-dir\s*=\s*["'](.+?)["']/m;

/** In place of a shared one, among a worktree's or a sandbox's caches. */
export const OWN_TARGET = 'cargo-target';

/** Whether settings send Cargo's output out of the folder `own`. Cargo would take what another copy built for its own. */
export function sharesCargoTarget(cwd: string, own: string, env: Record<string, string>): boolean {
  const configured = [...upFrom(cwd).map((folder) => join(folder, '.cargo')), cargoHome(env)].flatMap((folder) =>
    ['config', 'config.toml'].flatMap((name) => {
      const path = TARGET_DIR.exec(readIfThere(realOrSame(join(folder, name))))?.[1];
      return path ? resolve(dirname(folder), path) : [];
    }),
  );
  const target = env.CARGO_TARGET_DIR ?? configured[0];
  return target !== undefined && !isWithin(own, resolve(cwd, target));
}

/** If commands last saw the worktree `top` at another path than `seenAt`, makes Cargo build again what holds that path. */
export function noteCargoPath(top: string, root: string, seenAt: string): void {
  const note = join(extrasOf(top), 'caches', 'seen-at');
  const former = readIfThere(note);
  if (former === seenAt) return;
  const projects = projectFolders(root, top);
  const targets = [...projects.map((folder) => join(folder, 'target')), join(dirname(note), OWN_TARGET)];
  const kinds = former ? targets.flatMap(pathsIn) : [];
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
