// Installs the real agents if need be, and runs the conformance suite where they can reach nothing of the user's:
// with an empty environment, a temporary home and, where bubblewrap can make one, a loopback-only network.
import { spawnSync } from 'node:child_process';
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const root = join(import.meta.dirname, '../..');
const agents = join(root, 'test/agents');
const lockfile = readFileSync(join(agents, 'package-lock.json'), 'utf8');
const stamp = join(agents, 'node_modules/.installed-from');

if (!existsSync(stamp) || readFileSync(stamp, 'utf8') !== lockfile) {
  const install = spawnSync('npm', ['ci', '--no-audit', '--no-fund'], { cwd: agents, stdio: 'inherit' });
  if (install.status !== 0) process.exit(1);
  writeFileSync(stamp, lockfile);
}

const offline = ['bwrap', '--dev-bind', '/', '/', '--unshare-net', '--die-with-parent'];
const canIsolate = spawnSync(offline[0], [...offline.slice(1), 'true']).status === 0;
if (!canIsolate) console.warn('No network namespace can be made here, so the agents run on the usual network.');

const vitest = [process.execPath, join(root, 'node_modules/vitest/vitest.mjs'), 'run'];
const options = ['--config', 'test/conformance/vitest.config.ts', ...process.argv.slice(2)];
const [command, ...args] = [...(canIsolate ? offline : []), ...vitest, ...options];
const { CI, NO_COLOR, TERM } = process.env;
const HOME = mkdtempSync(join(tmpdir(), 'offshoot-home-'));
const env = { CI, NO_COLOR, TERM, HOME, PATH: '/usr/bin:/bin' };
process.exitCode = spawnSync(command, args, { cwd: root, env, stdio: 'inherit' }).status ?? 1;
rmSync(HOME, { recursive: true, force: true });
