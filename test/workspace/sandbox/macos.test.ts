// These have the library write its real macOS profile, on any system, and read what that allows. Nothing enforces it here.
import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { resolveConfig } from '../../../src/config/resolve.js';
import { Processes } from '../../../src/process/processes.js';
import type { Confinement } from '../../../src/workspace/sandbox/confinement.js';
import { confineOnMacOS } from '../../../src/workspace/sandbox/macos.js';
import { fileRules } from '../../../src/workspace/sandbox/rules.js';
import { readProfile } from '../../support/seatbelt.js';
import { git, project, repository, write } from '../../support/workspace.js';

vi.mock('../../../src/workspace/network/listening.js', () => ({ listeningPorts: async () => [5432, 6379] }));

/** Runs a command with a stand-in for sandbox-exec, which keeps the profile that it is given. */
async function confined(cwd: string, script = ':', more: Partial<Confinement> = {}, files = {}) {
  const outer = dirname(cwd);
  const home = join(outer, 'home');
  write(home, { 'diary.txt': 'private', ...files });
  write(outer, { exec: `#!/bin/sh\nprintf %s "$2" > ${outer}/profile; shift 2; exec "$@"` });
  chmodSync(join(outer, 'exec'), 0o700);
  vi.stubEnv('HOME', home);
  // As when Offshoot is started in the project.
  const working = vi.spyOn(process, 'cwd').mockReturnValue(cwd);
  onTestFinished(() => working.mockRestore());
  const processes = new Processes();
  onTestFinished(() => processes.close());
  const plain = {
    command: '/bin/bash',
    args: ['-c', script],
    cwd,
    env: { HOME: home, PATH: `${home}/.cargo/bin:/usr/bin:/bin` },
  };
  const options = await confineOnMacOS(plain, {
    sandbox: 'workspace-write',
    rules: fileRules(resolveConfig({ cwd })),
    processes,
    ...more,
  });
  const args = options.args?.map((arg) => arg.replace('/usr/bin/sandbox-exec', join(outer, 'exec')));
  const output = execFileSync(options.command, args, { cwd, env: options.env, encoding: 'utf8' }).trim();
  const allows = readProfile(readFileSync(join(outer, 'profile'), 'utf8'));
  const access = (path: string) =>
    (allows('file-read-data', path) ? 'r' : '') +
    (allows('file-write-create', path) && allows('file-write-data', path) ? 'w' : '');
  return { allows, access, output, home, options, processes, scratch: options.scratch ?? '' };
}

test('a command writes its folder and its scratch, and reads no secret and nobody else', async () => {
  const cwd = repository({ 'a.txt': 'a', 'app/[id]/.env': 'secret' });
  write(cwd, { '.env': 'secret', '.offshoot/store.db': '' });
  const { access, home, scratch } = await confined(cwd);
  const expected = {
    [`${cwd}/a.txt`]: 'rw',
    [`${scratch}/tmp/x`]: 'rw',
    [`${cwd}/.git/config`]: 'r',
    [`${cwd}/.git/hooks/pre-commit`]: 'r',
    '/usr/bin/git': 'r',
    [`${cwd}/.env`]: '',
    [`${cwd}/app/[id]/.env`]: '',
    [`${cwd}/.offshoot/store.db`]: '',
    [`${home}/diary.txt`]: '',
    '/Users/other/a.txt': '',
    '/private/tmp/claude/x': '',
    '/Library/Keychains/System.keychain': '',
  };
  expect(Object.fromEntries(Object.keys(expected).map((path) => [path, access(path)]))).toEqual(expected);
  expect((await confined(cwd, ':', { sandbox: 'read-only' })).access(`${cwd}/a.txt`)).toBe('r');
});

test('it can use servers of its own, but none that was there already, and nothing further', async () => {
  const { allows, scratch } = await confined(project());
  for (const operation of ['network-bind', 'network-outbound'])
    expect(['localhost:3000', `${scratch}/tmp/tsx-501/1.pipe`].map((target) => allows(operation, target))).toEqual([
      true,
      true,
    ]);
  const closed = ['localhost:5432', 'localhost:6379', 'a.test:443', '/private/var/run/docker.sock'];
  expect(closed.filter((target) => allows('network-outbound', target))).toEqual([]);
});

test('a list opens its own ports and no others, and worktree.setup keeps the whole network', async () => {
  const reached = async (network: Confinement['network']) => {
    const { allows } = await confined(project(), ':', { network });
    return ['localhost:5432', 'localhost:6379', 'a.test:443'].filter((target) => allows('network-outbound', target));
  };
  expect(await reached({ ports: [5432], readable: [] })).toEqual(['localhost:5432']);
  expect(await reached(true)).toHaveLength(3);
});

test("toolchains and a hook's script are found at their usual places in the home folder", async () => {
  const cwd = project();
  const hooks = join(dirname(cwd), 'home/.claude/hooks');
  const files = {
    '.claude/hooks/guard.sh': 'echo guarded',
    '.cargo/bin/cargo': '',
    '.rustup/settings.toml': 'stable',
    '.cargo/credentials.toml': 'secret',
  };
  const script = 'sh ~/.claude/hooks/guard.sh; cat ~/.rustup/settings.toml';
  const { access, output, home, scratch } = await confined(cwd, script, { readable: [hooks] }, files);
  expect(output).toBe('guarded\nstable');
  expect(Object.keys(files).map((path) => access(join(home, path)))).toEqual(['r', 'r', 'r', '']);
  expect(access(join(scratch, 'home/.npm/x'))).toBe('rw');
});

test('mktemp, /dev/fd and here-documents work, and the scratch folder goes with the command', async () => {
  const script =
    'command -v mktemp; mktemp; mktemp -d; mktemp -t name; d=$(mktemp -dt name) && test -d $d && echo $d; mktemp ./own.XXXXXX';
  const { access, allows, output, scratch, options, processes } = await confined(project(), script);
  expect(
    output
      .replaceAll(scratch, '')
      .replace(/\.\w{6,}$/gm, '')
      .split('\n'),
  ).toEqual(['/bin/mktemp', '/tmp/tmp', '/tmp/tmp', '/tmp/name', '/tmp/name', './own']);
  expect(['/dev/fd/63', '/dev/stdout', '/dev/null', '/private/var/tmp/sh-thd-1'].map(access)).toEqual(
    Array(4).fill('rw'),
  );
  expect([allows('file-write-data', '/private/var/tmp'), access('/private/var/tmp/x')]).toEqual([true, 'r']);
  await processes.start({ ...options, args: ['-c', ':'] }).exited;
  expect(existsSync(scratch)).toBe(false);
});

test('a package with a .idea folder can be unpacked, and a test can make a repository', async () => {
  const cwd = repository({ 'a.txt': 'a' });
  const { access } = await confined(cwd);
  const paths = ['node_modules/a/.idea/a.xml', 'test/tmp/.git/config', 'test/tmp/.git/hooks/a.sample'];
  expect(paths.map((path) => access(join(cwd, path)))).toEqual(['rw', 'rw', 'rw']);
});

test.each([
  ['https://ada@bitbucket.org/team/a.git', 'r'],
  ['https://an-organisation-with-a-long-name@dev.azure.com/a/_git/a', 'r'],
  ['https://ada@git.example.com/a.git', 'r'],
  ['https://ada:secret@bitbucket.org/team/a.git', ''],
  [`https://${'t'.repeat(26)}@git.example.com/a.git`, ''],
  [`https://${'t'.repeat(52)}@dev.azure.com/a/_git/a`, ''],
])("with the remote %s, git's config is open to %j", async (remote, expected) => {
  const cwd = repository({ 'a.txt': 'a' });
  git(cwd, 'remote', 'add', 'origin', remote);
  expect((await confined(cwd)).access(join(cwd, '.git/config'))).toBe(expected);
});
