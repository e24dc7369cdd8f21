import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { isObject } from '../util/objects.js';

/** The file that `name` means to a module at `from`, even if its package exports nothing to `require`. */
export function resolvePackage(name: string, from: string): string {
  const { resolve } = createRequire(from);
  try {
    return resolve(name);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ERR_PACKAGE_PATH_NOT_EXPORTED') throw error;
    // Node has no stable way to resolve an `import` from another folder.
    const [, root = '', subpath = ''] = /^((?:@[^/]+\/)?[^/]+)(.*)$/.exec(name) ?? [];
    const manifests = (resolve.paths(name) ?? []).map((folder) => join(folder, root, 'package.json'));
    const manifest = manifests.find((path) => existsSync(path));
    if (!manifest) throw error;
    const { exports } = JSON.parse(readFileSync(manifest, 'utf8'));
    const file = importTarget(exports[`.${subpath}`] ?? (subpath ? null : exports));
    if (!file) throw error;
    return join(dirname(manifest), file);
  }
}

function importTarget(entry: unknown): string | undefined {
  if (typeof entry === 'string') return entry;
  const conditions = isObject(entry) ? Object.entries(entry) : [];
  return conditions
    .map(([condition, inner]) => (['node', 'import', 'default'].includes(condition) ? importTarget(inner) : undefined))
    .find(Boolean);
}
