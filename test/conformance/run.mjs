// Installs the real agents and SDKs if need be, and runs the conformance suite where they can reach nothing of the user's.
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { AGENTS_NODE, installNode } from '../../scripts/conda.mjs';
import { install, runIsolated } from '../../scripts/isolated.mjs';

const root = join(import.meta.dirname, '../..');
for (const folder of ['test/agents', 'test/sdks']) install(join(root, folder));
installNode(AGENTS_NODE);

const vitest = [process.execPath, join(root, 'node_modules/vitest/vitest.mjs'), 'run'];
const options = ['--config', 'test/conformance/vitest.config.ts', ...process.argv.slice(2)];
runIsolated([...vitest, ...options], { cwd: root, parent: tmpdir() });
