import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { baseEnvironment } from '../../process/environment.js';
import { findExecutable } from '../../process/executable.js';
import { readIfThere } from '../../util/files/io.js';
import { oneLine } from '../../util/text.js';

export const ISOLATION = ['--unshare-all', '--die-with-parent', '--new-session', '--cap-drop', 'ALL'];
export const KERNEL = ['--proc', '/proc', '--dev', '/dev'];

/** Its program, or else why there is none that works and what to do about it. */
type Bubblewrap = { program: string; fault?: undefined } | { program?: undefined; fault: string };

export interface Machine {
  isRestrictedByAppArmor: boolean;
  isContainer: boolean;
}

let probed: Bubblewrap | undefined;

export function bubblewrap(): Bubblewrap {
  probed ??= probe();
  return probed;
}

function probe(): Bubblewrap {
  if (process.platform === 'win32') return { fault: 'Windows itself has no way to do that, so run Offshoot in WSL2' };
  if (process.platform !== 'linux') return { fault: 'that needs Linux and bubblewrap' };
  const folders = [{ PATH: '/usr/bin:/usr/local/bin' }, baseEnvironment()];
  const program = folders.map((env) => findExecutable('bwrap', env)).find(Boolean);
  if (!program) return { fault: 'bubblewrap is not installed; install it, as with `sudo apt install bubblewrap`' };
  // Containers and some distributions forbid the namespaces that it needs.
  const trial = [...ISOLATION, '--ro-bind', '/', '/', ...KERNEL, '/bin/sh', '-c', ':'];
  const { status, stderr, error } = spawnSync(program, trial, { env: {}, encoding: 'utf8' });
  if (status === 0) return { program };
  const remedy = remedyOn({
    isRestrictedByAppArmor: readIfThere('/proc/sys/kernel/apparmor_restrict_unprivileged_userns').trim() === '1',
    isContainer: ['/.dockerenv', '/run/.containerenv'].some((path) => existsSync(path)),
  });
  return { fault: `bubblewrap is installed but blocked (${oneLine(error?.message ?? stderr, 200)}). ${remedy}` };
}

export function remedyOn({ isContainer, isRestrictedByAppArmor }: Machine): string {
  if (isContainer) {
    const options = ['seccomp', 'apparmor', 'systempaths'].map((name) => `--security-opt ${name}=unconfined`);
    return `Start the container with \`${options.join(' ')}\`, or pass --sandbox full-access if the container is sandbox enough`;
  }
  return isRestrictedByAppArmor
    ? 'AppArmor forbids it user namespaces; give bwrap a profile that allows `userns`, or run `sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0`'
    : 'It needs user namespaces; see that `sysctl user.max_user_namespaces kernel.unprivileged_userns_clone` shows no 0';
}
