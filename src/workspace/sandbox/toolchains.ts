import { existsSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, delimiter, dirname, isAbsolute, join } from 'node:path';
import { readIfThere } from '../../util/files/io.js';
import { isWithin, repositoryOf, upFrom } from '../../util/files/paths.js';
import { type Repository, repositoryAt } from '../git/repository.js';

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

const IN_HOME = ['.rustup', 'go/pkg', '.m2/repository', '.local/pipx', '.local/share/pipx', '.local/share/uv/python'];

/** Programs and libraries outside the system's folders: what version managers put on the PATH, and packages above. */
export function toolchains(path: string, root: string): string[] {
  const bins = [...path.split(delimiter).filter(isAbsolute), dirname(process.execPath)];
  const beside = bins
    .filter((bin) => ['bin', 'shims'].includes(basename(bin)))
    .flatMap((bin) => BESIDE_BIN.map((name) => join(dirname(bin), name)));
  const packages = [...upFrom(root).map((folder) => join(folder, 'node_modules')), ...borrowedBy(root)];
  return [...new Set([...packages, ...bins, ...beside, ...IN_HOME.map((name) => join(homedir(), name))])].filter(
    (folder) =>
      !isWithin(root, folder) &&
      !isWithin(folder, homedir()) &&
      !isWithin(folder, root) &&
      existsSync(folder) &&
      // An earlier command may have left a link called `lib` that leads to something private.
      basename(realpathSync(folder)) === basename(folder),
  );
}

/** In git's own folder, which no sandboxed child can write. */
export const borrowedFileOf = ({ gitDir }: Repository): string => join(gitDir, 'offshoot-packages');

/** The `node_modules` of other checkouts that the links in this folder's worktree lead to. */
export function borrowedBy(folder: string): string[] {
  const top = repositoryOf(folder);
  const repository = top && repositoryAt(top);
  const listed = repository ? readIfThere(borrowedFileOf(repository)).split('\n') : [];
  return listed.filter((path) => basename(path) === 'node_modules');
}

/** What a program needs to see of itself: the packages that it was installed among, or else its file. */
export function installationOf(file: string): string[] {
  const real = realpathSync(file);
  return [file, real].map((path) => /^.*?\/node_modules(?=\/)/.exec(path)?.[0] ?? path);
}
