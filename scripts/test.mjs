// Runs every test that this machine has the programs for, and says what went untested. Under CI, none may be missing.
import { spawnSync } from 'node:child_process';
import { missing } from './needs.mjs';

const gaps = missing
  .map(({ what, package: name, remedy = `Install the package ${name}.` }) => `Not tested: ${what}. ${remedy}`)
  .join('\n');
if (gaps) console.warn(gaps);
if (gaps && process.env.CI) process.exit(1);

const skipped = missing.flatMap(({ tests }) => tests);
const excludes = skipped.flatMap((name) => ['--exclude', `test/${name}{.test.ts,/**}`]);
const suites = [['node_modules/vitest/vitest.mjs', 'run']];
for (const name of ['conformance', 'servers']) if (!skipped.includes(name)) suites.push([`test/${name}/run.mjs`]);

const statuses = suites.map(
  (suite) => spawnSync(process.execPath, [...suite, ...excludes], { stdio: 'inherit' }).status,
);
if (gaps) console.warn(gaps);
process.exitCode = statuses.every((status) => status === 0) ? 0 : 1;
