// Installs what the chosen contenders need. It needs the network, so it runs before the benchmark is cut off from that.
import { execFileSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { installNode } from '../scripts/conda.mjs';
import { install } from '../scripts/isolated.mjs';
import { builtAt, ROOT } from './contenders/index.mjs';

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
  for (const major of new Set(contenders.flatMap(({ node }) => node ?? []))) installNode(major);
  for (const commit of new Set(contenders.flatMap(({ commit }) => commit ?? []))) build(commit);
}
