// Installs Ollama and llama.cpp from conda-forge if need be, and tests against them on a network of their own.
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { installConda } from '../../scripts/conda.mjs';
import { runIsolated } from '../../scripts/isolated.mjs';
import { folderOf, VERSIONS } from './support/programs.mjs';

for (const [name, version] of Object.entries(VERSIONS)) installConda(folderOf(name), [`${name}=${version}=cpu*`]);

const root = join(import.meta.dirname, '../..');
const vitest = [process.execPath, join(root, 'node_modules/vitest/vitest.mjs'), 'run'];
runIsolated([...vitest, '--config', 'test/servers/vitest.config.ts', ...process.argv.slice(2)], {
  cwd: root,
  parent: tmpdir(),
});
