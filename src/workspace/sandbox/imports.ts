import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { attempt } from '../../util/errors.js';
import { readIfThere } from '../../util/files/io.js';
import { realOrSame, upFrom } from '../../util/files/paths.js';

const SCRIPT = /\.[cm]?[jt]s$/;
const IMPORT = /\b(?:from|import|require)\s*\(?\s*['"]([^'"\s]+)['"]/g;
const PACKAGE_NAME = /^(@[\w.-]+\/)?[\w-][\w.-]*(?=\/|$)/;
const INSTALLED = /^.*[\\/]node_modules[\\/](@[^\\/]+[\\/])?[^\\/]+/;
const ENDINGS = ['', '.js', '.json', '/index.js', '.ts', '/index.ts'];

/** All that these scripts load, as far as they import it by a literal name: their own files, and whole packages. */
export function loadedBy(scripts: string[]): string[] {
  const found = new Set(scripts.filter((path) => SCRIPT.test(path)).map(partOf));
  for (const path of found) for (const next of needsOf(realOrSame(path))) found.add(next);
  return [...found];
}

const partOf = (file: string): string => INSTALLED.exec(file)?.[0] ?? file;

function needsOf(path: string): string[] {
  const manifest = readIfThere(join(path, 'package.json'));
  if (manifest) return dependenciesIn(manifest).flatMap((name) => packageFrom(path, name));
  if (!SCRIPT.test(path)) return [];
  return [...readIfThere(path).matchAll(IMPORT)].flatMap(([, name = '']) => {
    if (!/^[./]/.test(name)) return packageFrom(dirname(path), PACKAGE_NAME.exec(name)?.[0]);
    // TypeScript imports `a.ts` as `a.js`.
    const names = [...ENDINGS.map((ending) => name + ending), name.replace(/js$/, 'ts')];
    const files = names.map((each) => resolve(dirname(path), each));
    return files.filter((file) => readIfThere(realOrSame(file)));
  });
}

function dependenciesIn(manifest: string): string[] {
  const { dependencies, optionalDependencies, peerDependencies } = attempt(() => JSON.parse(manifest)) ?? {};
  return Object.keys({ ...dependencies, ...optionalDependencies, ...peerDependencies });
}

function packageFrom(folder: string, name: string | undefined): string[] {
  const places = name ? upFrom(folder).map((each) => join(each, 'node_modules', name)) : [];
  return places.filter((path) => existsSync(path)).slice(0, 1);
}
