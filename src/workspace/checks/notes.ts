// A note says how a child's protected files were when it began. The supervisor writes it, and the file tools read it too.
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { relative } from 'node:path';
import type { ProtectedFolder } from '../../contract/check.js';
import { Denied } from '../../contract/errors.js';
import { attempt } from '../../util/errors.js';
import { slashed } from '../../util/files/paths.js';
import { scriptsIn, withScriptsOf } from './package-scripts.js';
import { settingsIn } from './runner-settings.js';

/** What may be protected of a file while the rest is free: a package's scripts, and a test runner's settings. */
const PARTS = ['scripts', 'settings'] as const;
export type Part = (typeof PARTS)[number];
/** That of `settings` is empty if the file has none. */
type PartHashes = Partial<Record<Part, string>>;

/** A file's hash and mode, or where a link leads. If it has the hashes of parts, nothing else of it is protected. */
export type Entry = ({ hash: string; mode: number } & PartHashes) | { link: string };

/** By path from the child's folder. */
export type Listing = Record<string, Entry>;

export const hashOf = (data: Buffer | string): string => createHash('sha256').update(data).digest('hex');

function hashOfPart(part: Part, path: string, text: string): string {
  const held = part === 'scripts' ? JSON.stringify(Object.entries(scriptsIn(text)).sort()) : settingsIn(path, text);
  return held && hashOf(held);
}

export const hashesOf = (parts: Part[], path: string, text: string): PartHashes =>
  Object.fromEntries(parts.map((part) => [part, hashOfPart(part, path, text)]));

export const partsIn = (entry: Entry): Part[] => PARTS.filter((part) => part in entry);

/** The first of these parts that `text` does not have as it was. */
export const changedPart = (was: PartHashes, path: string, text: string): Part | undefined =>
  PARTS.find((part) => part in was && was[part] !== hashOfPart(part, path, text));

/** `text` with these parts as in `original`. Only a package's scripts can be put back by themselves. */
export function withPartsOf(original: string, parts: Part[], path: string, text: string): string {
  const mended = parts.includes('scripts') ? withScriptsOf(original, text) : text;
  return changedPart(hashesOf(parts, path, original), path, mended) ? original : mended;
}

export const readListing = (file: string): Listing | undefined =>
  attempt(() => Object.assign(Object.create(null), JSON.parse(readFileSync(file, 'utf8'))));

/** Throws if a file tool may not give this text to the file at this real path. */
export function requireUnprotected(folders: readonly ProtectedFolder[], path: string, text: string): void {
  for (const { folder, note } of folders) {
    const name = slashed(relative(folder, path));
    const entry = readListing(note)?.[name];
    if (!entry) continue;
    const part = 'link' in entry || partsIn(entry).length === 0 ? 'all' : changedPart(entry, name, text);
    if (!part) continue;
    const what = {
      all: `${name} is`,
      scripts: `the "scripts" of ${name} are`,
      settings: `the test runner's settings in ${name} are`,
    };
    throw new Denied(
      `${what[part]} protected, since the check of your work rests on that. ` +
        'Make the check pass in another way. You may add new files, such as tests. If the check itself is wrong, say so in your answer.',
    );
  }
}
