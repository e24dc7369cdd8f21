// The system programs that some tests drive, besides git, which is required. Run by itself, it prints the Debian packages that are missing.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';

/** Tests start their programs with this PATH, whatever the user's is. */
export const SYSTEM_PATH = '/usr/bin:/bin';

const has = (program, path = SYSTEM_PATH) => path.split(delimiter).some((folder) => existsSync(join(folder, program)));

const { CHROMIUM_PATH, PATH = '' } = process.env;
const COMMAND_NETWORK = ['workspace/network/command-network'];
const CLUSTER = ['providers/cluster', 'frontends/dashboard/page/workers', 'conformance/cluster'];

/** Each of `tests` is a file or a folder under test/. */
export const NEEDS = [
  {
    package: 'bubblewrap',
    // A container or AppArmor may refuse it the namespaces that it needs.
    isMet:
      spawnSync('bwrap', ['--unshare-all', '--dev-bind', '/', '/', '--proc', '/proc', 'true'], {
        env: { PATH: SYSTEM_PATH },
      }).status === 0,
    remedy: has('bwrap') ? 'Let bubblewrap make user namespaces.' : undefined,
    what: ['the sandbox', 'worktrees', 'checks and merging', 'named runs', 'full disks', 'the real agents'],
    tests: [
      'workspace/tools/bash',
      'workspace/end-to-end',
      'workspace/sandbox/git-history',
      'workspace/sandbox/reach',
      'workspace/checks/passes',
      'projects',
      'providers/external/misbehaviour',
      'providers/acp/turn',
      'frontends/cli/doctor',
      'frontends/cli/doctor-check',
      'frontends/cli/merge',
      'frontends/cli/bench',
      'frontends/cli/workflow',
      'runtime/workflow/agents',
      'examples',
      'workspace/sandbox/proof',
      'workspace/sandbox/bubblewrap',
      'frontends/cli/network',
      ...COMMAND_NETWORK,
      'workspace/worktrees',
      'runtime/reuse',
      'runtime/checks',
      'runtime/merge/combine',
      'runtime/fix',
      'frontends/cli/fix',
      'runtime/run/revisions',
      'frontends/cli/review',
      'runtime/merge/merger',
      'runtime/merge/messages',
      'runtime/merge/verdicts',
      'runtime/workflow/verdicts',
      'runtime/best-of',
      'runtime/tree/children',
      'recipes',
      'store/unwritable',
      'frontends/cli/worktrees',
      'conformance',
    ],
  },
  {
    package: 'socat',
    isMet: has('socat'),
    what: 'the real agents',
    tests: [
      ...COMMAND_NETWORK,
      ...['claude-code', 'parents', 'together', 'orphans', 'quirks'].map((name) => `conformance/${name}`),
    ],
  },
  {
    package: 'curl',
    isMet: has('curl'),
    what: "commands' network",
    tests: [...COMMAND_NETWORK, 'frontends/cli/network', 'conformance'],
  },
  {
    package: 'redis-server',
    isMet: has('redis-server'),
    what: 'the cluster provider',
    tests: [...CLUSTER, ...COMMAND_NETWORK],
  },
  {
    package: 'openssl',
    isMet: has('openssl'),
    what: 'the cluster provider',
    tests: ['providers/cluster', ...COMMAND_NETWORK],
  },
  {
    package: 'openssh-client',
    isMet: has('ssh-keygen'),
    what: 'signed commits',
    tests: ['runtime/merge/messages'],
  },
  {
    package: 'micromamba',
    isMet: has('micromamba', PATH),
    notInDebian: true,
    remedy: 'Install micromamba.',
    what: ['Ollama and llama.cpp', 'real toolchains', 'the real agents'],
    tests: ['servers', 'projects', 'conformance'],
  },
  {
    package: 'junit4 libmaven-compiler-plugin-java libmaven-resources-plugin-java libsurefire-java',
    isMet: [
      'junit/junit',
      ...['compiler', 'resources', 'surefire'].map((name) => `org/apache/maven/plugins/maven-${name}-plugin`),
    ].every((path) => existsSync(join('/usr/share/maven-repo', path))),
    what: 'Maven',
    tests: ['projects/java'],
  },
  {
    package: 'chromium',
    isMet: CHROMIUM_PATH
      ? existsSync(CHROMIUM_PATH)
      : ['chromium', 'chromium-browser', 'google-chrome'].some((name) => has(name, PATH)),
    what: "the dashboard's page",
    tests: ['frontends/dashboard/page', 'conformance/dashboard'],
  },
];

export const missing = NEEDS.filter(({ isMet }) => !isMet);

if (process.argv[1] === import.meta.filename)
  console.log(
    [...(has('git') ? [] : ['git']), ...missing.flatMap((need) => (need.notInDebian ? [] : need.package))].join(' '),
  );
