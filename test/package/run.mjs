// Installs the package as users do, from a tarball and from git, and tries it on each supported Node.
import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { installNode } from '../../scripts/conda.mjs';

for (const major of [22, 24]) installNode(major);
const vitest = [
  'node_modules/vitest/vitest.mjs',
  'run',
  '--config',
  'test/package/vitest.config.ts',
  ...process.argv.slice(2),
];
process.exitCode =
  spawnSync(process.execPath, vitest, { cwd: join(import.meta.dirname, '../..'), stdio: 'inherit' }).status ?? 1;
