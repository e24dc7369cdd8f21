// Installs Ollama and llama.cpp from conda-forge if need be, and tests against them on a network of their own.
import { spawnSync } from 'node:child_process';
import { existsSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { runIsolated } from '../../scripts/isolated.mjs';
import { folderOf, VERSIONS } from './support/programs.mjs';

for (const [name, version] of Object.entries(VERSIONS)) {
  const stamp = join(folderOf(name), '.installed');
  if (existsSync(stamp)) continue;
  const create = ['create', '--yes', '--quiet', '--prefix', folderOf(name), '--channel', 'conda-forge'];
  if (spawnSync('micromamba', [...create, `${name}=${version}=cpu*`], { stdio: 'inherit' }).status !== 0)
    process.exit(1);
  writeFileSync(stamp, '');
}

const root = join(import.meta.dirname, '../..');
const vitest = [process.execPath, join(root, 'node_modules/vitest/vitest.mjs'), 'run'];
runIsolated([...vitest, '--config', 'test/servers/vitest.config.ts', ...process.argv.slice(2)], {
  cwd: root,
  parent: tmpdir(),
});
