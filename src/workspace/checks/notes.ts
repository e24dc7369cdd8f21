// A note says how a child's protected files were when it began. The supervisor writes it, and the file tools read it too.
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { relative } from 'node:path';
import type { ProtectedFolder } from '../../contract/check.js';
import { Denied } from '../../contract/errors.js';
import { attempt } from '../../util/errors.js';
import { slashed } from '../../util/files/paths.js';
import { scriptsIn } from './package-scripts.js';

/** A file's hash and mode, or where a link leads. If it has the hash of its `scripts`, nothing else of it is protected. */
export type Entry = { hash: string; mode: number; scripts?: string } | { link: string };

/** By path from the child's folder. */
export type Listing = Record<string, Entry>;

export const hashOf = (data: Buffer | string): string => createHash('sha256').update(data).digest('hex');

export const hashOfScripts = (text: string): string => hashOf(JSON.stringify(Object.entries(scriptsIn(text)).sort()));

export const readListing = (file: string): Listing | undefined =>
  attempt(() => Object.assign(Object.create(null), JSON.parse(readFileSync(file, 'utf8'))));

/** Throws if a file tool may not give this text to the file at this real path. */
export function requireUnprotected(folders: readonly ProtectedFolder[], path: string, text: string): void {
  for (const { folder, note } of folders) {
    const name = slashed(relative(folder, path));
    const entry = readListing(note)?.[name];
    const scripts = entry && 'scripts' in entry ? entry.scripts : undefined;
    if (!entry || (scripts && scripts === hashOfScripts(text))) continue;
    throw new Denied(
      `${scripts ? `the "scripts" of ${name} are` : `${name} is`} protected, since the check of your work rests on that. ` +
        'Make the check pass in another way. You may add new files, such as tests. If the check itself is wrong, say so in your answer.',
    );
  }
}
