import { type Dirent, readdirSync, statSync } from 'node:fs';
import { join, relative } from 'node:path';
import type { Ignore } from 'ignore';
import { readIfThere } from '../files/io.js';
import { isWithin, load, repositoryOf, slashed, upFrom } from '../files/paths.js';
import type { Access } from './access.js';

interface IgnoreFile {
  folder: string;
  rules: Ignore;
}

export interface Found {
  /** Where the walk found it. */
  path: string;
  /** Where it leads, if it is a link. */
  real: string;
}

const NEVER_ENTERED = new Set(['.git', 'node_modules']);

/** The files under a folder that the child may read and git does not ignore, in order. Links to folders are left. */
export function walk(access: Access, start: string, depth = Number.POSITIVE_INFINITY): Generator<Found> {
  const top = repositoryOf(start) ?? (isWithin(access.root, start) ? access.root : start);
  const above = upFrom(start).filter((folder) => folder !== start && isWithin(top, folder));
  const files = [...above.flatMap((folder) => ignoreFile(folder)), ...ignoreFile(top, '.git/info/exclude')];
  // Whoever names an ignored folder wants to see inside it.
  const inherited = files.filter((file) => file.folder === start || !isIgnored([file], start, true));
  return visit(access, start, inherited, depth);
}

function* visit(access: Access, folder: string, inherited: IgnoreFile[], depth: number): Generator<Found> {
  const ignores = [...ignoreFile(folder), ...inherited];
  for (const entry of entriesOf(folder)) {
    const path = join(folder, entry.name);
    const isFolder = entry.isDirectory();
    if (NEVER_ENTERED.has(entry.name) || access.isSecret(path, isFolder) || isIgnored(ignores, path, isFolder))
      continue;
    if (isFolder && depth > 1) yield* visit(access, path, ignores, depth - 1);
    const real = entry.isFile() ? path : entry.isSymbolicLink() && linkedFile(access, path);
    if (real) yield { path, real };
  }
}

export function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1));
  } catch {
    return [];
  }
}

function linkedFile(access: Access, link: string): string | undefined {
  try {
    const real = access.resolve(link, 'read');
    return statSync(real).isFile() ? real : undefined;
  } catch {
    return undefined;
  }
}

function ignoreFile(folder: string, name = '.gitignore'): IgnoreFile[] {
  const text = readIfThere(join(folder, name));
  if (!text) return [];
  const ignore: typeof import('ignore') = load('ignore');
  return [{ folder, rules: ignore({ ignorecase: false, allowRelativePaths: true }).add(text) }];
}

/** The nearest file that speaks of a path decides. */
function isIgnored(files: IgnoreFile[], path: string, isFolder: boolean): boolean {
  for (const { folder, rules } of files) {
    const { ignored, unignored } = rules.test(slashed(relative(folder, path)) + (isFolder ? '/' : ''));
    if (ignored || unignored) return ignored;
  }
  return false;
}
