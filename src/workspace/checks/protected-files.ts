import { randomUUID } from 'node:crypto';
import {
  chmodSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readFileSync,
  readlinkSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join, posix } from 'node:path';
import { setImmediate as nextTick } from 'node:timers/promises';
import { attempt } from '../../util/errors.js';
import { entriesOf, readBytes, readIfThere, replaceFile } from '../../util/files/io.js';
import { realPath } from '../../util/files/paths.js';
import type { Access } from '../sandbox/access.js';
import { type Entry, hashesOf, hashOf, type Listing, partsIn, readListing, withPartsOf } from './notes.js';
import type { ProtectedPaths } from './patterns.js';

const SKIPPED = ['.git', '.offshoot', 'node_modules', '__pycache__'];
const FILES_PER_TICK = 64;

/** A file as it `was` noted and as it `is` now. */
export interface Difference {
  path: string;
  was?: Entry;
  is?: Entry;
}

/** Notes the files that a child may not change, and puts them back. It needs no git, and no help from a provider. */
export class ProtectedFiles {
  constructor(
    private readonly access: Access,
    private readonly paths: ProtectedPaths,
    /** Holds each file and listing once, under its hash. */
    private readonly copies: string,
  ) {}

  /**
   * Keeps a copy of the files as they are now, and gives the name of that state and the globs that match no file. What
   * was `distrusted` under this name, and is still there, is noted as it had been before.
   */
  async note(name: string): Promise<{ state: string; unmatched: string[] }> {
    const listing = await this.list((bytes) => this.keep(bytes));
    const unmatched = this.paths.unmatchedBy(Object.keys(listing));
    for (const { path, was, is } of this.distrusted(name)) {
      if (!this.paths.partOf(path) || essenceOf(listing[path]) !== essenceOf(is)) continue;
      if (was) listing[path] = was;
      else delete listing[path];
    }
    const text = JSON.stringify(listing);
    const state = [...new Set([stateOf(listing), hashOf(text)])].join('-');
    this.write(state, text);
    return { state, unmatched };
  }

  /** For changes that passed no check, and that a later note must therefore not take for the user's files. */
  distrust(name: string, differences: Difference[]): void {
    if (differences.length === 0) return;
    const earlier = this.distrusted(name).filter(({ path }) => differences.every((each) => each.path !== path));
    this.write(hashOf(`distrusted ${name}`), JSON.stringify([...earlier, ...differences]));
  }

  distrusted(name: string): Difference[] {
    return this.read(`distrusted ${name}`);
  }

  noteOf(state: string): string {
    return join(this.copies, state);
  }

  /** What differs from a noted state. It gives nothing if something does, but the state was noted on another machine. */
  async changedSince(state: string): Promise<Difference[] | undefined> {
    const now = await this.list(hashOf);
    if (state.startsWith(stateOf(now))) return [];
    const before = readListing(this.noteOf(state));
    if (!before) return undefined;
    return [...new Set([...Object.keys(before), ...Object.keys(now)])]
      .map((path) => ({ path, was: before[path], is: now[path] }))
      .filter(({ was, is }) => essenceOf(was) !== essenceOf(is));
  }

  /** Says whether it could. */
  putBack({ path, was }: Difference): boolean {
    return was !== undefined && !('link' in was) && (attempt(() => this.place(path, was)) ?? false);
  }

  /** Runs `work` while these new files are gone. After a kill, `bringBack` with the same name returns them. */
  async without<T>(name: string, paths: string[], work: () => Promise<T>): Promise<T> {
    const aside = paths.map((path) => ({ path, is: this.entryAt(path, (bytes) => this.keep(bytes)) }));
    this.write(hashOf(`aside ${name}`), JSON.stringify(aside));
    try {
      for (const path of paths) rmSync(this.fileAt(path), { force: true });
      return await work();
    } finally {
      this.bringBack(name);
    }
  }

  /** A file that someone has written in the meantime stays. */
  bringBack(name: string): void {
    for (const { path, is } of this.read(`aside ${name}`))
      if (is && !lstatSync(join(this.access.root, path), { throwIfNoEntry: false })) this.place(path, is);
    rmSync(join(this.copies, hashOf(`aside ${name}`)), { force: true });
  }

  private place(path: string, entry: Entry): true {
    const file = this.fileAt(path);
    if ('link' in entry) {
      symlinkSync(entry.link, file);
      return true;
    }
    const copy = readFileSync(join(this.copies, entry.hash));
    const content = entry.scripts ? withPartsOf(copy.toString(), partsIn(entry), path, readIfThere(file)) : copy;
    rmSync(file, { force: true });
    replaceFile(file, () => content);
    chmodSync(file, entry.mode);
    return true;
  }

  /** Nothing is changed through a link, which could lead out of the sandbox. */
  private fileAt(path: string): string {
    const file = join(this.access.root, path);
    if (realPath(dirname(file)) !== dirname(file)) throw new Error(`A folder above ${path} has become a link.`);
    return file;
  }

  private async list(name: (bytes: Buffer) => string): Promise<Listing> {
    const { access, paths } = this;
    const listing: Listing = Object.create(null);
    let seen = 0;
    const visit = async (folder: string): Promise<void> => {
      for (const found of entriesOf(join(access.root, folder))) {
        const path = posix.join(folder, found.name);
        const isFolder = found.isDirectory();
        if (SKIPPED.includes(found.name) || !(isFolder ? paths.mayBeIn(path) : paths.partOf(path))) continue;
        if (access.isSecret(join(access.root, path), isFolder)) continue;
        if (++seen % FILES_PER_TICK === 0) await nextTick();
        if (isFolder) await visit(path);
        const entry = this.entryAt(path, name);
        if (entry) listing[path] = entry;
      }
    };
    await visit('');
    return listing;
  }

  private entryAt(path: string, name: (bytes: Buffer) => string): Entry | undefined {
    const file = join(this.access.root, path);
    const stats = lstatSync(file, { throwIfNoEntry: false });
    if (stats?.isSymbolicLink()) return { link: readlinkSync(file) };
    if (!stats?.isFile()) return undefined;
    const bytes = readBytes(file);
    const parts = this.paths.partOf(path);
    const hashes = Array.isArray(parts) && hashesOf(parts, path, bytes.toString());
    return { hash: name(bytes), mode: stats.mode & 0o777, ...hashes };
  }

  private keep(bytes: Buffer): string {
    const hash = hashOf(bytes);
    if (!existsSync(join(this.copies, hash))) this.write(hash, bytes);
    return hash;
  }

  private read(name: string): Difference[] {
    return JSON.parse(readIfThere(join(this.copies, hashOf(name)), Number.POSITIVE_INFINITY) || '[]');
  }

  private write(name: string, content: Buffer | string): void {
    const draft = join(this.copies, randomUUID());
    mkdirSync(this.copies, { recursive: true, mode: 0o700 });
    writeFileSync(draft, content);
    renameSync(draft, join(this.copies, name));
  }
}

/** A file that could hold settings, and holds none, is as good as no file. */
function protectedPart(entry: Entry | undefined): unknown {
  if (!entry || 'link' in entry || partsIn(entry).length === 0) return entry;
  return (
    partsIn(entry)
      .map((part) => entry[part])
      .join('') || undefined
  );
}

const essenceOf = (entry: Entry | undefined): string => JSON.stringify(protectedPart(entry));

/** The same wherever the protected parts are the same, so that another machine can compare its files without the note. */
const stateOf = (listing: Listing): string =>
  hashOf(
    JSON.stringify(Object.fromEntries(Object.entries(listing).map(([path, entry]) => [path, protectedPart(entry)]))),
  );
