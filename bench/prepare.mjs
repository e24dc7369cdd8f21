// Installs what the chosen contenders need. It needs the network, so it runs before the benchmark is cut off from that.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { install } from '../scripts/isolated.mjs';
import { builtAt, NODE_22, ROOT } from './contenders/index.mjs';

function installNode22() {
  if (existsSync(join(NODE_22, 'bin/node'))) return;
  execFileSync(
    'micromamba',
    ['create', '--yes', '--quiet', '--prefix', NODE_22, '--channel', 'conda-forge', 'nodejs=22'],
    {
      stdio: 'inherit',
    },
  );
}

/** Its `npm ci` builds it too. */
function build(commit) {
  const folder = builtAt(commit);
  mkdirSync(folder, { recursive: true });
  execFileSync('tar', ['-x'], {
    cwd: folder,
    input: execFileSync('git', ['archive', commit], { cwd: ROOT, maxBuffer: 2 ** 30 }),
  });
  install(folder);
}

export function prepare(contenders) {
  install(import.meta.dirname);
  if (contenders.some(({ needsAgents }) => needsAgents)) install(join(ROOT, 'test/agents'));
  if (contenders.some(({ needsNode22 }) => needsNode22)) installNode22();
  for (const commit of new Set(contenders.flatMap(({ commit }) => commit ?? []))) build(commit);
}
