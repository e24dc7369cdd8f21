// Gives a worktree the installed packages of the checkout that it came from, so that they lead to the child's code.
import {
  constants,
  copyFileSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readlinkSync,
  symlinkSync,
  utimesSync,
} from 'node:fs';
import { basename, dirname, isAbsolute, join, relative, resolve } from 'node:path';
import { setImmediate as nextTick } from 'node:timers/promises';
import { attempt } from '../../util/errors.js';
import { entriesOf, isBinary, pathsIn, readBytes, replaceFile } from '../../util/files/io.js';
import { isWithin, realOrSame } from '../../util/files/paths.js';
import { type Moves, movePath, moveText, type Origin } from '../sandbox/origin.js';
import { isPointer, isVenv, sitePackagesOf } from '../sandbox/python.js';

/** Tools write to these. */
const CACHES = /^\.(cache|tmp|vite.*)$/;
/** A package manager would take these for the truth about a folder of links. */
const INSTALL_RECORDS = /^\.(package-lock\.json|modules\.yaml|yarn-(integrity|state\.yml)|pnpm-workspace-state.*)$/;
/** Holds the one link that leads to the user's packages, so that a sandbox can show them there. */
const BORROWED = '.borrowed';
const VENV_FOLDERS = ['bin', 'lib', 'lib64', 'include', 'share', 'etc', 'man'];
const MAX_SCRIPT_BYTES = 2 ** 20;
const FILES_PER_TICK = 100;

const isNodes = (environment: string): boolean => basename(environment) === 'node_modules';

/** Which of a checkout's ignored paths are environments. A link to one counts if it cannot lead to anything else. */
export const environmentsAmong = (ignored: string[], top: string): string[] =>
  ignored.filter((path) =>
    isNodes(path) ? isNodes(realOrSame(join(top, path))) && existsSync(join(top, path)) : isVenv(join(top, path)),
  );

/** The folders in which installers write the paths of the project. */
const scriptFoldersOf = (environment: string): string[] =>
  isNodes(environment) ? [join(environment, '.bin')] : [join(environment, 'bin'), ...sitePackagesOf(environment)];

const mayNamePaths = (file: string): boolean => /^\.?bin$/.test(basename(dirname(file))) || isPointer(basename(file));

/** Makes an environment's scripts and editable installs name other folders. */
export function relocate(environment: string, moves: Moves): void {
  for (const file of scriptFoldersOf(environment).flatMap(pathsIn).filter(mayNamePaths)) {
    // What lies behind a link is not the worktree's.
    const bytes = realOrSame(file) === file ? attempt(() => readBytes(file, MAX_SCRIPT_BYTES)) : undefined;
    const text = bytes && !isBinary(bytes) ? bytes.toString() : '';
    if (moveText(text, moves) !== text) replaceFile(file, () => moveText(text, moves));
  }
}

/** Brings environments from one checkout to another. What is there already stays. */
export class Environments {
  private files = 0;

  constructor(
    private readonly from: string,
    private readonly to: string,
  ) {}

  /** For commands that may write in it. Where the file system can, the copies share their blocks. */
  async copy(environment: string): Promise<void> {
    const source = realOrSame(join(this.from, environment));
    const isSkipped = (path: string): boolean => dirname(path) === source && CACHES.test(basename(path));
    await this.copyFolder(source, join(this.to, environment), isSkipped);
  }

  /** As links, for commands that cannot write through them. Returns the folders that they lead to. */
  async link(environment: string): Promise<Origin['borrowed']> {
    const [source, target] = [join(this.from, environment), join(this.to, environment)];
    if (!isNodes(environment)) {
      const folders = entriesOf(source).flatMap((each) =>
        each.isDirectory() && VENV_FOLDERS.includes(each.name) ? each.name : [],
      );
      const opened = [...scriptFoldersOf(source), ...folders.map((name) => join(source, name))];
      await this.linkFolder(source, target, source, (path) => opened.some((folder) => isWithin(path, folder)));
      return folders.map((name) => ({ source: join(source, name), at: join(environment, name) }));
    }
    const at = join(environment, BORROWED, 'node_modules');
    mkdirSync(dirname(join(this.to, at)), { recursive: true });
    symlinkSync(source, join(this.to, at));
    await this.linkFolder(source, target, join(this.to, at), (path) => /^(@|\.bin$)/.test(basename(path)));
    return [{ source, at }];
  }

  /** Each entry becomes a link to its namesake in `through`, except the folders that are opened in turn. */
  private async linkFolder(
    from: string,
    to: string,
    through: string,
    opens: (folder: string) => boolean,
  ): Promise<void> {
    mkdirSync(to, { recursive: true });
    for (const entry of entriesOf(from)) {
      const [source, link, target] = [join(from, entry.name), join(to, entry.name), join(through, entry.name)];
      if (CACHES.test(entry.name) || INSTALL_RECORDS.test(entry.name)) continue;
      const there = lstatSync(link, { throwIfNoEntry: false });
      // `worktree.copy` may have brought a part of a package.
      if (entry.isDirectory() && (there ? there.isDirectory() : opens(source)))
        await this.linkFolder(source, link, target, opens);
      else if (there) continue;
      else if (entry.isSymbolicLink()) this.copyLink(source, link);
      else if (entry.isFile() && isCopied(source)) await this.copyFile(source, link);
      else symlinkSync(isWithin(this.to, target) ? relative(to, target) : target, link);
    }
  }

  private async copyFolder(from: string, to: string, isSkipped: (path: string) => boolean): Promise<void> {
    mkdirSync(to, { recursive: true });
    for (const entry of entriesOf(from)) {
      const [source, copy] = [join(from, entry.name), join(to, entry.name)];
      const there = lstatSync(copy, { throwIfNoEntry: false });
      if (isSkipped(source) || (there && !there.isDirectory())) continue;
      if (entry.isDirectory()) await this.copyFolder(source, copy, isSkipped);
      else if (entry.isSymbolicLink() && !there) this.copyLink(source, copy);
      else if (entry.isFile() && !there) await this.copyFile(source, copy);
    }
  }

  /** A link to one of the repository's own packages then leads to the worktree's copy, which has the child's edits. */
  private copyLink(source: string, link: string): void {
    const written = readlinkSync(source);
    const target = resolve(dirname(source), written);
    const isOwn = isWithin(this.from, target) && basename(dirname(source)) !== BORROWED;
    const isLocal = !isAbsolute(written) && !isWithin(this.from, source);
    const moved = relative(dirname(link), movePath(target, [[this.from, this.to]]));
    symlinkSync(isOwn ? moved || '.' : isLocal ? written : target, link);
  }

  private async copyFile(source: string, copy: string): Promise<void> {
    copyFileSync(source, copy, constants.COPYFILE_FICLONE);
    // Python takes compiled code for stale if its source's time has changed.
    const { atime, mtime } = lstatSync(source);
    utimesSync(copy, atime, mtime);
    if (++this.files % FILES_PER_TICK === 0) await nextTick();
  }
}

const isCopied = (file: string): boolean =>
  basename(file) === 'pyvenv.cfg' ||
  basename(file) === '.gitignore' ||
  (mayNamePaths(file) && lstatSync(file).size < MAX_SCRIPT_BYTES);
