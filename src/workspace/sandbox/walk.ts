import { type Dirent, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Ignore } from 'ignore';
import { attempt } from '../../util/errors.js';
import { entriesOf, readIfThere } from '../../util/files/io.js';
import { inside, isWithin, load, repositoryOf, slashed, upFrom } from '../../util/files/paths.js';
import { trackedIn } from '../git/tracked.js';
import type { Access } from './access.js';

export interface IgnoreFile {
  folder: string;
  text: string;
  rules: Ignore;
  /** Matches every path that a rule could, which spares most files the test of each rule. */
  candidates: RegExp;
}

export interface Found {
  /** Where the walk found it. */
  path: string;
  /** Where it leads, if it is a link. */
  real: string;
}

const NEVER_ENTERED = new Set(['.git', 'node_modules']);

export interface WalkOptions {
  depth?: number;
  skipped?(why: 'ignored' | 'link' | 'secret', path: string): void;
}

/** The files under a folder that the child may read, and that git tracks or does not ignore, in order. */
export function walk(
  access: Access,
  start: string,
  { depth = Number.POSITIVE_INFINITY, skipped }: WalkOptions = {},
): Generator<Found> {
  const isTracked = trackedIn(start);

  /** With no `inherited`, the folder is ignored, and is entered only for its tracked files. */
  function* visit(folder: string, levels: number, inherited: IgnoreFile[] | undefined): Generator<Found> {
    const entries = entriesOf(folder);
    const ignores = inherited && ignoresIn(folder, entries, inherited);
    for (const entry of entries) {
      const path = inside(folder, entry.name);
      const isPlain = ignores && isSearched(access, ignores, path, entry);
      if (!isPlain) {
        if (entry.name === '.git' || (access.isHidden(path) && access.isSecret(path, entry.isDirectory()))) continue;
        const why = access.isSecret(path, entry.isDirectory()) ? 'secret' : isTracked(path) ? undefined : 'ignored';
        if (why) {
          skipped?.(why, path);
          continue;
        }
      }
      if (entry.isDirectory() && levels > 1) yield* visit(path, levels - 1, isPlain ? ignores : undefined);
      const real = fileAt(access, path, entry);
      if (real) yield { path, real };
      else if (entry.isSymbolicLink() && attempt(() => statSync(path).isDirectory())) skipped?.('link', path);
    }
  }
  return visit(start, depth, ignoresAbove(access, start));
}

export function ignoresAbove(access: Access, start: string): IgnoreFile[] {
  const top = repositoryOf(start) ?? (isWithin(access.root, start) ? access.root : start);
  const above = upFrom(start).filter((folder) => folder !== start && isWithin(top, folder));
  const files = [...above.flatMap((folder) => ignoreFile(folder)), ...ignoreFile(top, '.git/info/exclude')];
  // Whoever names an ignored folder wants to see inside it.
  const ignoresStart = (file: IgnoreFile): boolean =>
    upFrom(start).some((folder) => folder.length > file.folder.length && isIgnored([file], folder, true));
  return files.filter((file) => !ignoresStart(file));
}

export const ignoresIn = (folder: string, entries: Dirent[], inherited: IgnoreFile[]): IgnoreFile[] =>
  entries.some(({ name }) => name === '.gitignore') ? [...ignoreFile(folder), ...inherited] : inherited;

export const isSearched = (access: Access, ignores: IgnoreFile[], path: string, entry: Dirent): boolean =>
  !NEVER_ENTERED.has(entry.name) &&
  !access.isSecret(path, entry.isDirectory()) &&
  !isIgnored(ignores, path, entry.isDirectory());

/** The regular file that an entry is, or that it links to if the child may read that. */
export function fileAt(access: Access, path: string, entry: Dirent): string | undefined {
  if (!entry.isSymbolicLink()) return entry.isFile() ? path : undefined;
  try {
    const real = access.resolve(path, 'read');
    return statSync(real).isFile() ? real : undefined;
  } catch {
    return undefined;
  }
}

function ignoreFile(folder: string, name = '.gitignore'): IgnoreFile[] {
  const text = readIfThere(join(folder, name));
  const patterns = text.split('\n').flatMap((line) => (/^#|^\s*$/.test(line) ? [] : loosely(line)));
  if (patterns.length === 0) return [];
  const ignore: typeof import('ignore') = load('ignore');
  const rules = ignore({ ignorecase: false, allowRelativePaths: true }).add(text);
  return [{ folder, text, rules, candidates: new RegExp(patterns.join('|')) }];
}

/** A pattern for the longest piece of plain text in a rule. */
function loosely(line: string): string {
  const rule = `/${line.trimEnd().replace(/^\ufeff?!?\/?|\/$/g, '')}`;
  const pieces = rule.split(/\/?\*\*\/?|\[.*\]|[^\w./-]/);
  const longest = pieces.reduce((best, piece) => (piece.length >= best.length ? piece : best));
  return longest.replaceAll('.', '\\.') + (longest === pieces.at(-1) ? '$' : '');
}

/** The nearest ignore file that has a rule for the path decides. */
function isIgnored(files: IgnoreFile[], path: string, isFolder: boolean): boolean {
  for (const { folder, rules, candidates } of files) {
    const name = slashed(path.slice(inside(folder, '').length - 1));
    if (!candidates.test(name)) continue;
    const { ignored, unignored } = rules.test(name.slice(1) + (isFolder ? '/' : ''));
    if (ignored || unignored) return ignored;
  }
  return false;
}
