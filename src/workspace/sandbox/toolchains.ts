// Finds the programs that the user's shell would run, and all that they need to read.
import { closeSync, existsSync, openSync, readlinkSync, readSync, realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, delimiter, dirname, isAbsolute, join, resolve } from 'node:path';
import { attempt } from '../../util/errors.js';
import { entriesOf, pathsIn, readIfThere } from '../../util/files/io.js';
import { isWithin, realOrSame } from '../../util/files/paths.js';
import { isVenv, poetryEnvironments } from './python.js';
import { stampOf, statOf } from './stamps.js';
import { dataOfToolchains, INSTALLATION_VARIABLES } from './toolchain-data.js';

/** `/run`, `/var` and `/tmp` are left out: a read-only mount does not stop a connection to a socket. */
export const SYSTEM = [
  ...['/usr', '/bin', '/sbin', '/lib', '/lib32', '/lib64', '/etc', '/opt', '/snap', '/nix/store'],
  ...['/sys/devices/system/cpu', '/sys/fs/cgroup', '/home/linuxbrew'],
];

export const SYSTEM_SECRETS = [
  ...['/etc/shadow', '/etc/shadow-', '/etc/gshadow', '/etc/gshadow-', '/etc/environment'],
  ...['/etc/ssh', '/etc/ssl/private', '/etc/letsencrypt', '/etc/kubernetes'],
];

/** What a `bin` folder's programs need beside it. The parent folder is not shown whole, as it may hold credentials. */
const BESIDE_BIN = [
  ...['bin', 'lib', 'lib64', 'libexec', 'include', 'pyvenv.cfg'],
  ...['versions', 'version', 'installs', 'plugins', 'tools', 'registry', 'pkg'],
];

/** A folder with one of these is nothing but an installation: of conda, Go, Java, Maven or Gradle. */
const INSTALLATION_MARKS = ['conda-meta', 'src/fmt', 'lib/modules', 'jre/lib/rt.jar', 'bin/m2.conf', 'lib/plugins'];
/** Conda's settings and downloads may hold a channel's token. */
const NOT_INSTALLED = ['.condarc', 'condarc', 'condarc.d', 'pkgs'];
const MAX_LINKS = 20;

const isInstallation = (folder: string): boolean =>
  !isWithin(folder, homedir()) && INSTALLATION_MARKS.some((mark) => existsSync(join(folder, mark)));

const isSystem = (path: string): boolean => SYSTEM.some((system) => isWithin(system, path));

const foldersOnPath = (env: Record<string, string>): string[] =>
  (env.PATH ?? '').split(delimiter).flatMap((folder) => (isAbsolute(folder) ? resolve(folder) : []));

/**
 * Programs and libraries outside the system's folders. `projects` are folders that a child may have written, so a link
 * there is not followed. `venvs` are the Python environments in them.
 */
export function toolchains(env: Record<string, string>, projects: string[], venvs: string[]): string[] {
  const isInProject = (path: string): boolean => projects.some((project) => isWithin(project, path));
  const isTooWide = (path: string): boolean => [homedir(), ...projects].some((folder) => isWithin(path, folder));
  const named = INSTALLATION_VARIABLES.flatMap((name) => env[name] ?? []).filter(isAbsolute);
  const prefixes = [...named, ...projects.flatMap((project) => poetryEnvironments(project, env))];
  const bins = [...foldersOnPath(env), dirname(process.execPath), ...prefixes.map((prefix) => join(prefix, 'bin'))];
  const found = [...new Set(bins)].flatMap((bin) => {
    if (isInProject(bin)) return installationAround(bin).filter(isUnmoved);
    // Without its programs, others of the same names would run in their place.
    const own = isTooWide(bin) ? pathsIn(bin).filter(isProgram) : installationAround(bin).filter(isUnmoved);
    return [...(isTooWide(bin) ? [] : [bin]), ...own, ...neededBy(bin)];
  });
  const interpreters = [...venvs, ...bins.map(dirname)].flatMap(interpreterOf);
  return [...new Set([...found, ...interpreters, ...dataOfToolchains(env)])].filter(
    (path) => !isTooWide(path) && existsSync(path),
  );
}

/** The toolchains that are installed in a folder, such as a project's own conda environment. */
export function installationsIn(folder: string, env: Record<string, string>): string[] {
  const prefixes = [...foldersOnPath(env).map(dirname), ...INSTALLATION_VARIABLES.flatMap((name) => env[name] ?? [])];
  return [...new Set(prefixes)].filter(
    (path) => path !== folder && isWithin(folder, path) && isInstallation(path) && realOrSame(path) === path,
  );
}

/** An earlier command may have left a link called `lib` that leads to something private. */
const isUnmoved = (path: string): boolean => existsSync(path) && basename(realpathSync(path)) === basename(path);

export const isProgram = (path: string): boolean =>
  attempt(() => statSync(path).isFile() && (statSync(path).mode & 0o111) !== 0) ?? false;

function installationAround(bin: string): string[] {
  if (!['bin', 'shims', 'condabin'].includes(basename(bin))) return [];
  const prefix = dirname(bin);
  if (!isInstallation(prefix)) return BESIDE_BIN.map((name) => join(prefix, name));
  const parts = pathsIn(prefix).filter((path) => !NOT_INSTALLED.includes(basename(path)));
  return parts.length === entriesOf(prefix).length ? [prefix] : parts;
}

const needs = new Map<string, { stamp: string; paths: string[] }>();

/** What a folder's links lead to, and the interpreters of its scripts. It is read again only once it has changed. */
function neededBy(bin: string): string[] {
  const stamp = stampOf(statOf(realOrSame(bin)));
  if (needs.get(bin)?.stamp !== stamp) {
    const readsScripts = !isSystem(bin);
    const programs = entriesOf(bin).flatMap((entry) => {
      const path = join(bin, entry.name);
      return [...(entry.isSymbolicLink() ? [path] : []), ...(readsScripts && isProgram(path) ? shebangOf(path) : [])];
    });
    needs.set(bin, { stamp, paths: filesOf(programs) });
  }
  return needs.get(bin)?.paths ?? [];
}

/** Each step of the way to these programs, and the installations that they are part of. */
function filesOf(programs: string[]): string[] {
  const steps = [...new Set(programs)].flatMap((program) => {
    const outside = linksFrom(program).filter((path) => !isSystem(path));
    return outside.length > 0 && isProgram(program) ? outside : [];
  });
  const bins = [...new Set(steps.map(dirname))];
  const bases = bins.flatMap((bin) => baseInterpreter(dirname(bin)) ?? []).map(dirname);
  const installations = [...bins, ...bases].flatMap(installationAround).filter(isUnmoved);
  return [...new Set([...steps.flatMap(installationOf), ...installations])];
}

function linksFrom(path: string, left = MAX_LINKS): string[] {
  const target = left > 0 && attempt(() => readlinkSync(path));
  if (target) return [path, ...linksFrom(resolve(realOrSame(dirname(path)), target), left - 1)];
  return [path, realOrSame(path)];
}

function shebangOf(file: string): string[] {
  const start = Buffer.alloc(256);
  attempt(() => {
    const fd = openSync(file, 'r');
    try {
      readSync(fd, start);
    } finally {
      closeSync(fd);
    }
  });
  return /^#! ?(\/[^\s\0]+)/.exec(start.toString())?.slice(1) ?? [];
}

/** A child may have written this environment, so what it names counts only if it is a real Python. */
function baseInterpreter(venv: string): string | undefined {
  const home = /^home *= *(\/.*?)\s*$/m.exec(readIfThere(realOrSame(join(venv, 'pyvenv.cfg'))))?.[1];
  return home && ['python3', 'python', 'pypy3'].map((name) => join(home, name)).find(isPython);
}

function isPython(program: string): boolean {
  const real = realOrSame(program);
  const libraries = ['lib', 'lib64'].flatMap((name) => pathsIn(join(dirname(real), '..', name)));
  return (
    /^(python|pypy)/.test(basename(real)) &&
    isProgram(real) &&
    libraries.some((each) => existsSync(join(each, 'os.py')))
  );
}

function interpreterOf(venv: string): string[] {
  if (!isVenv(venv)) return [];
  const linked = linksFrom(join(venv, 'bin', 'python')).find((path) => !isWithin(venv, path) && isPython(path));
  return filesOf([baseInterpreter(venv), linked].filter((each) => each !== undefined));
}

/** What a program needs to see of itself: the packages that it was installed among, or else its file. */
export function installationOf(file: string): string[] {
  const real = realpathSync(file);
  return [file, real].map((path) => /^.*?\/node_modules(?=\/)/.exec(path)?.[0] ?? path);
}
