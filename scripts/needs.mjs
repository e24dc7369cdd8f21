// The system programs that tests drive. Run by itself, it prints the Debian packages that are missing.
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';

const CONFORMANCE = 'test/conformance/';

const NEEDS = [
  {
    package: 'bubblewrap',
    programs: ['bwrap'],
    what: 'the sandbox, and every real agent',
    tests: [
      'test/workspace/bash',
      'test/workspace/end-to-end',
      'test/providers/external/misbehaviour',
      'test/acp/',
      CONFORMANCE,
    ],
  },
  {
    package: 'socat',
    programs: ['socat'],
    what: 'Claude Code',
    tests: ['claude-code', 'parents', 'together', 'orphans', 'quirks'].map((name) => CONFORMANCE + name),
  },
  {
    package: 'redis-server',
    programs: ['redis-server'],
    what: 'the cluster provider',
    tests: ['test/providers/cluster', `${CONFORMANCE}cluster`],
  },
  { package: 'openssl', programs: ['openssl'], what: 'the cluster provider', tests: ['test/providers/cluster'] },
  {
    package: 'chromium',
    programs: process.env.CHROMIUM_PATH
      ? [process.env.CHROMIUM_PATH]
      : ['chromium', 'chromium-browser', 'google-chrome'],
    what: "the dashboard's page",
    tests: ['test/dashboard/page/page'],
  },
];

const folders = ['/', ...(process.env.PATH ?? '').split(delimiter)];
const isInstalled = (program) => folders.some((folder) => existsSync(join(folder, program)));

export const missing = NEEDS.filter(({ programs }) => !programs.some(isInstalled));

if (process.argv[1] === import.meta.filename) console.log(missing.map((need) => need.package).join(' '));
