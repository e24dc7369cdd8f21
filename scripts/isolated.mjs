// For commands that run other people's agents and frameworks.
import { spawnSync } from 'node:child_process';
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { SYSTEM_PATH } from './needs.mjs';

/** Installs a folder's packages, unless they are already those of its lockfile. */
export function install(folder) {
  const lockfile = readFileSync(join(folder, 'package-lock.json'), 'utf8');
  const stamp = join(folder, 'node_modules/.installed-from');
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === lockfile) return;
  if (spawnSync('npm', ['ci', '--no-audit', '--no-fund'], { cwd: folder, stdio: 'inherit' }).status !== 0) {
    process.exit(1);
  }
  writeFileSync(stamp, lockfile);
}

/**
 * Runs a command where it can reach nothing of the user's: with an empty environment, a temporary home under `parent`
 * and, where bubblewrap can make one, a loopback-only network. `fence` holds more of bubblewrap's flags.
 */
export function runIsolated(words, { cwd, parent, fence = [] }) {
  const offline = ['bwrap', '--dev-bind', '/', '/', '--unshare-net', '--die-with-parent', ...fence];
  const canIsolate = spawnSync(offline[0], [...offline.slice(1), 'true']).status === 0;
  if (!canIsolate) console.warn('No network namespace can be made here, so this runs on the usual network.');

  const [command, ...args] = [...(canIsolate ? offline : []), ...words];
  const { CI, NO_COLOR, TERM } = process.env;
  const HOME = mkdtempSync(join(parent, 'offshoot-home-'));
  // Ctrl-C ends the command, and we stay to clear up.
  process.on('SIGINT', () => {});
  const env = { CI, NO_COLOR, TERM, HOME, PATH: SYSTEM_PATH };
  process.exitCode = spawnSync(command, args, { cwd, env, stdio: 'inherit' }).status ?? 1;
  rmSync(HOME, { recursive: true, force: true, maxRetries: 5 });
}
