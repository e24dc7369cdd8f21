// Runs every test that this machine has the programs for, and says what went untested. Under CI, none may be missing.
import { spawnSync } from 'node:child_process';
import { missing } from './needs.mjs';

const gaps = missing.map((need) => `Not tested: ${need.what}. Install the package ${need.package}.`).join('\n');
if (gaps && process.env.CI) throw new Error(gaps);

const skipped = missing.flatMap(({ tests }) => tests);
const excludes = skipped.flatMap((prefix) => ['--exclude', prefix.endsWith('/') ? `${prefix}**` : `${prefix}.test.ts`]);
const suites = [['node_modules/vitest/vitest.mjs', 'run']];
if (!skipped.includes('test/conformance/')) suites.push(['test/conformance/run.mjs']);

const statuses = suites.map(
  (suite) => spawnSync(process.execPath, [...suite, ...excludes], { stdio: 'inherit' }).status,
);
if (gaps) console.warn(gaps);
process.exitCode = statuses.every((status) => status === 0) ? 0 : 1;
