import { createHash, randomUUID } from 'node:crypto';
import {
  chmodSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readFileSync,
  readlinkSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { dirname, isAbsolute, join, posix, relative } from 'node:path';
import { setImmediate as nextTick } from 'node:timers/promises';
import { invalid } from '../../contract/errors.js';
import { attempt } from '../../util/errors.js';
import { entriesOf, readBytes, replaceFile } from '../../util/files/io.js';
import { atAnyDepth, globMatcher, load, realPath, slashed } from '../../util/files/paths.js';
import type { Access } from '../sandbox/access.js';

const SKIPPED = ['.git', '.offshoot', 'node_modules', '__pycache__'];
const FILES_PER_TICK = 64;

/** For each path from the child's folder: a file's hash and mode, or where a link leads. */
type Listing = Record<string, { hash: string; mode: number } | { link: string }>;

/** From the child's folder. As in an ignore file, a name with no slash is at any depth, and a folder holds its files. */
export function protectedGlobs(globs: string[], cwd: string): string[] {
  return globs.map((given) => {
    const glob = isAbsolute(given) ? `./${slashed(relative(cwd, given))}` : given;
    if (/^!|(^|\/)\.\.(\/|$)/.test(glob))
      throw invalid(`protect: ${given} must name files inside the task's folder, and cannot begin with "!".`);
    return posix.normalize(atAnyDepth(glob.replace(/\/+$/, '')));
  });
}

/** Notes the files that a child may not change, and puts them back. It needs no git, and no help from a provider. */
export class ProtectedFiles {
  constructor(
    private readonly access: Access,
    private readonly globs: string[],
    /** Holds each file and listing once, under its hash. */
    private readonly copies: string,
  ) {}

  /** Keeps a copy of the files as they are now, and gives the name of that state and the globs that match no file. */
  async note(): Promise<{ state: string; unmatched: string[] }> {
    const listing = await this.list((bytes) => this.keep(bytes));
    const paths = Object.keys(listing);
    const unmatched = this.globs.filter((glob) => {
      const matches = matcherOf([glob]);
      return !paths.some((path) => matches(path));
    });
    return { state: this.keep(Buffer.from(JSON.stringify(listing))), unmatched };
  }

  /** What differs from a noted state. If that was noted on another machine, only the globs can be named. */
  async changedSince(noted: string): Promise<{ changed: string[]; added: string[] }> {
    const now = await this.list(hashOf);
    const before = hashOf(Buffer.from(JSON.stringify(now))) === noted ? now : this.listing(noted);
    if (!before) return { changed: this.globs, added: [] };
    return {
      changed: Object.keys(before).filter((path) => JSON.stringify(before[path]) !== JSON.stringify(now[path])),
      added: Object.keys(now).filter((path) => !Object.hasOwn(before, path)),
    };
  }

  /** Gives the paths that were put back. None is reached through a link, which could lead out of the sandbox. */
  putBack(noted: string, paths: string[]): string[] {
    const before = this.listing(noted);
    return paths.filter((path) => {
      const file = join(this.access.root, path);
      const was = before?.[path];
      if (!before || (was && 'link' in was)) return false;
      return attempt(() => {
        if (realPath(dirname(file)) !== dirname(file)) return false;
        const bytes = was && readFileSync(join(this.copies, was.hash));
        rmSync(file, { force: true });
        if (!bytes) return true;
        replaceFile(file, () => bytes);
        chmodSync(file, was.mode);
        return true;
      });
    });
  }

  private listing(noted: string): Listing | undefined {
    return attempt(() => JSON.parse(readFileSync(join(this.copies, noted), 'utf8')));
  }

  private async list(name: (bytes: Buffer) => string): Promise<Listing> {
    const { access, globs } = this;
    const matches = matcherOf(globs);
    const bases = globs.map((glob) => (load('picomatch') as typeof import('picomatch')).scan(glob).base);
    const leadsToMatches = (folder: string): boolean =>
      bases.some((base) => !base || `${base}/`.startsWith(`${folder}/`) || folder.startsWith(`${base}/`));
    const listing: Listing = Object.create(null);
    let seen = 0;
    const visit = async (folder: string): Promise<void> => {
      for (const entry of entriesOf(join(access.root, folder))) {
        const path = posix.join(folder, entry.name);
        const file = join(access.root, path);
        if (SKIPPED.includes(entry.name) || !(entry.isDirectory() ? leadsToMatches(path) : matches(path))) continue;
        if (access.isSecret(file, entry.isDirectory())) continue;
        if (++seen % FILES_PER_TICK === 0) await nextTick();
        if (entry.isDirectory()) await visit(path);
        else if (entry.isSymbolicLink()) listing[path] = { link: readlinkSync(file) };
        else if (entry.isFile() && existsSync(file))
          listing[path] = { hash: name(readBytes(file)), mode: lstatSync(file).mode & 0o777 };
      }
    };
    await visit('');
    return listing;
  }

  private keep(bytes: Buffer): string {
    const hash = hashOf(bytes);
    if (existsSync(join(this.copies, hash))) return hash;
    const draft = join(this.copies, randomUUID());
    mkdirSync(this.copies, { recursive: true, mode: 0o700 });
    writeFileSync(draft, bytes);
    renameSync(draft, join(this.copies, hash));
    return hash;
  }
}

const matcherOf = (globs: string[]) => globMatcher(globs.flatMap((glob) => [glob, `${glob}/**`]));

const hashOf = (bytes: Buffer): string => createHash('sha256').update(bytes).digest('hex');
