// Python takes its compiled copy of a source for current if the source has the same size, and was written in the same second.
import { existsSync, rmSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { pathsIn } from '../../util/files/io.js';
import { realOrSame } from '../../util/files/paths.js';
import type { Access } from '../sandbox/access.js';
import { statOf } from '../sandbox/stamps.js';
import { walk } from '../sandbox/walk.js';

const SIGNS_OF_PYTHON = ['pyproject.toml', 'setup.py', 'setup.cfg', 'requirements.txt', '__pycache__'];

/** Removes the compiled copies of a source that were made before it was last written, or that have lost it. */
export function removeStaleBytecode(source: string): void {
  const folder = join(dirname(source), '__pycache__');
  if (realOrSame(folder) !== folder) return;
  const writtenAt = statOf(source)?.mtimeMs ?? Number.POSITIVE_INFINITY;
  for (const path of pathsIn(folder))
    if (basename(path).startsWith(basename(source, 'py')) && (statOf(path)?.mtimeMs ?? 0) <= writtenAt)
      rmSync(path, { recursive: true, force: true });
}

export function removeStaleBytecodeIn(access: Access): void {
  if (!SIGNS_OF_PYTHON.some((name) => existsSync(join(access.root, name)))) return;
  for (const { path } of walk(access, access.root)) if (path.endsWith('.py')) removeStaleBytecode(path);
}
