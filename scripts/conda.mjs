// Programs from conda-forge, for the tests and the benchmarks.
import { execFileSync } from 'node:child_process';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** Makes an environment with these packages in `folder`, unless it has been made. */
export function installConda(folder, packages) {
  const stamp = join(folder, '.installed');
  if (existsSync(stamp)) return;
  const create = ['create', '--yes', '--quiet', '--prefix', folder, '--channel', 'conda-forge'];
  execFileSync('micromamba', [...create, ...packages], { stdio: ['ignore', 'ignore', 'inherit'] });
  writeFileSync(stamp, '');
}

/** Tools skip node_modules. */
const nodeFolder = (major) => join(import.meta.dirname, `../test/node_modules/node-${major}`);

export const installNode = (major) => installConda(nodeFolder(major), [`nodejs=${major}`]);
export const nodeProgram = (major) => join(nodeFolder(major), 'bin/node');

/** dsh needs a newer Node than Offshoot does. */
export const AGENTS_NODE = 24;
