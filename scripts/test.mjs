// With no flag, runs the quick tests that need nothing but git. --all adds the rest, and --rest runs only those.
import { spawnSync } from 'node:child_process';
import { parseArgs } from 'node:util';
import { missing, NEEDS } from './needs.mjs';

/** These install what they test, and have runners of their own. */
const SUITES = ['conformance', 'servers'];
/** Of these, only the tests with the tag "load" are left out. */
const PARTLY_QUICK = ['test/pool/containment.test.ts', 'test/scheduler/caps.test.ts'];
const EXTRAS = [
  ...NEEDS,
  {
    what: 'load tests',
    tests: [
      'runtime/leaks',
      'runtime/workflow/script/run',
      'providers/threads/shared-prefixes',
      'frontends/telemetry/export',
    ],
  },
];

const { all, rest } = parseArgs({ options: { all: { type: 'boolean' }, rest: { type: 'boolean' } } }).values;
const leftOut = all || rest ? missing : EXTRAS;

const list = (needs) => new Intl.ListFormat('en').format(new Set(needs.flatMap(({ what }) => what)));
const notice =
  all || rest
    ? missing.map((need) => `Not tested: ${list([need])}. ${need.remedy ?? `Install ${need.package}.`}`).join('\n')
    : `Left out: ${list(leftOut)}. "npm run test:all" runs those too.`;
if (notice) console.warn(notice);
if (missing.length > 0 && process.env.CI) process.exit(1);

const testsOf = (needs) => [...new Set(needs.flatMap(({ tests }) => tests))];
const skipped = testsOf(leftOut);
const excludes = skipped.flatMap((name) => ['--exclude', `test/${name}{.test.ts,/**}`]);
const only = rest
  ? [...PARTLY_QUICK, ...testsOf(EXTRAS).flatMap((name) => [`test/${name}.test.ts`, `test/${name}/`])]
  : [];
const tags = all || rest ? [] : ['--tagsFilter', '!load'];
const commands = [
  ['node_modules/vitest/vitest.mjs', 'run', ...only, ...tags],
  ...SUITES.filter((name) => !skipped.includes(name)).map((name) => [`test/${name}/run.mjs`]),
];

const statuses = commands.map(
  (command) => spawnSync(process.execPath, [...command, ...excludes], { stdio: 'inherit' }).status,
);
if (notice) console.warn(notice);
process.exitCode = statuses.every((status) => status === 0) ? 0 : 1;
