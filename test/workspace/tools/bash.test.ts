import { once } from 'node:events';
import { existsSync, readFileSync, readlinkSync, symlinkSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { confine } from '../../../src/workspace/sandbox/confine.js';
import { git, open, PRIVATE_KEY, project, repository, write } from '../../support/workspace.js';

afterEach(() => vi.unstubAllEnvs());

async function listen(address: object) {
  const server = createServer((socket) => socket.end('reached'));
  onTestFinished(() => void server.close());
  await once(server.listen(address), 'listening');
  return server;
}

const dial = (address: object) =>
  `require("net").connect(${JSON.stringify(address)}).on("error", () => console.log("no way")).pipe(process.stdout)`;

test('each sandbox offers its own tools', async () => {
  const { workspace, bash } = await open(project(), { sandbox: 'read-only' });
  const names = (sandbox) => workspace.tools({ sandbox }).map(({ name }) => name);
  expect(names('read-only')).toEqual(['read_file', 'glob', 'grep']);
  expect(names('workspace-write')).toEqual(['read_file', 'glob', 'grep', 'write_file', 'edit_file', 'bash']);
  expect(await bash('true')).toMatchObject({ isError: true, content: expect.stringContaining('read-only') });
});

test('gives output and errors in order, and the exit status', async () => {
  const cwd = project();
  const { bash } = await open(cwd);
  expect(await bash('echo one; echo two >&2; echo made > file; pwd')).toEqual({ content: `one\ntwo\n${cwd}` });
  expect(readFileSync(join(cwd, 'file'), 'utf8')).toBe('made\n');
  expect(await bash('cat; echo no; exit 3')).toEqual({ content: 'no\n[Exit status 3.]', isError: true });
  expect((await bash('echo (')).content).toContain('syntax error');
});

test('keeps the start and the end of long output', async () => {
  const { content } = await (await open(project())).bash('seq 1000000');
  expect(content).toMatch(/^1\n2\n[\s\S]+characters left out[\s\S]+\n1000000$/);
  expect(content.length).toBeLessThan(41_000);
});

test('a command ends at its time limit, with its turn, and takes its background jobs along', async () => {
  const cwd = project();
  const { bash, call } = await open(cwd);
  expect((await call('bash', { command: 'sleep 600', timeout_ms: 50 })).content).toContain('Stopped after 50ms');
  expect(await bash('setsid sleep 600 & echo left')).toEqual({ content: 'left' });

  const controller = new AbortController();
  const running = bash('touch begun; sleep 600', { signal: controller.signal });
  await vi.waitUntil(() => existsSync(join(cwd, 'begun')), 60_000);
  controller.abort();
  expect(await running).toMatchObject({ isError: true });
});

test('neither sees nor changes what is outside its folder', async () => {
  const cwd = project({ '../outside.txt': 'SECRET', '../home/.ssh/config': 'SECRET' });
  vi.stubEnv('HOME', join(cwd, '../home'));
  symlinkSync('../outside.txt', join(cwd, 'link'));
  const { bash } = await open(cwd);
  const { content } = await bash('cat ../outside.txt link ~/.ssh/config; echo x > link; echo x > ../new; echo ran');
  expect(content).toContain('ran');
  expect(content).not.toContain('SECRET');
  expect(readFileSync(join(cwd, '../outside.txt'), 'utf8')).toBe('SECRET');
  expect(existsSync(join(cwd, '../new'))).toBe(false);
});

test('runs a toolchain from the home folder, without the credentials beside it', async () => {
  const cwd = project({ '../home/.tool/lib/data': 'found', '../home/.tool/credentials': 'SECRET' });
  const home = join(cwd, '../home');
  write(home, { '.tool/bin/tool': '' });
  vi.stubEnv('HOME', home);
  vi.stubEnv('PATH', `${home}/.tool/bin:${process.env.PATH}`);
  const { content } = await (await open(cwd)).bash('ls ~/.tool/bin; cat ~/.tool/lib/data ~/.tool/credentials');
  expect(content).toMatch(/^tool\nfound.*No such file/);
});

test('cannot read secrets, our state, or a config that holds a key, unless allowRead names them', async () => {
  const cwd = project({
    '.env': 'SECRET',
    '.env.test': 'allowed',
    'deep/er/id_rsa': 'SECRET',
    'deep/deploy': PRIVATE_KEY,
    '.docker/config.json': 'SECRET',
    '.npmrc': '//localhost/:_authToken=SECRET',
    '.offshoot/store': 'SECRET',
    'offshoot.yaml': 'SECRET-VALUE',
  });
  const providers = { agent: { type: 'acp' as const, command: 'agent', env: { API_KEY: 'SECRET-VALUE' } } };
  const { bash } = await open(cwd, { allowRead: ['.env.test'], providers });
  await bash('mv .docker moved; mv .env moved.txt; ln .env linked');
  const { content } = await bash('grep -r "" .');
  expect(content).toContain('.env.test:allowed');
  expect(content).not.toContain('SECRET');
});

test('cannot change hooks, git settings, agent definitions or our config', async () => {
  const files = { '.claude/agents/a.md': 'kept', 'offshoot.yaml': 'kept', 'lib/tools.mjs': 'kept', 'ci/hook': 'kept' };
  const cwd = repository(files);
  git(cwd, 'config', 'core.hooksPath', 'ci');
  const { bash } = await open(cwd, { tools: ['lib/tools.mjs'] });
  const targets = [...Object.keys(files), '.git/config', '.git/hooks/pre-commit'];
  const before = readFileSync(join(cwd, '.git/config'), 'utf8');
  await bash(`mv lib lib2; mv .git git2; mkdir lib; for f in ${targets.join(' ')}; do echo x > $f; rm -f $f; done`);
  expect(git(cwd, 'status', '--porcelain')).toBe('');
  expect(readFileSync(join(cwd, '.git/config'), 'utf8')).toBe(before);
  expect(existsSync(join(cwd, '.git/hooks/pre-commit'))).toBe(false);
  expect(await bash('git log --format=%s')).toEqual({ content: 'First' });
});

test('cannot change the files and packages that a tools module loads', async () => {
  const loaded = {
    'lib/helper.mjs': "export * from './deep.cjs'; import '@some/package/part';",
    'lib/deep.cjs': "require('./data'); require('node:fs');",
    'lib/data.json': '{}',
    'node_modules/@some/package/package.json': '{ "dependencies": { "needed": "1" } }',
    'node_modules/needed/index.js': '',
  };
  const others = { 'lib/other.mjs': '', 'node_modules/other/index.js': '' };
  const cwd = project({ 'tools.mjs': "import { tool } from './lib/helper.mjs';", ...loaded, ...others });
  const { bash } = await open(cwd, { sandbox: 'workspace-write', tools: ['tools.mjs'] });
  const files = Object.keys({ ...loaded, ...others });
  await bash(`for f in ${files.join(' ')}; do echo changed > $f; done`);
  expect(files.filter((name) => readFileSync(join(cwd, name), 'utf8') === 'changed\n')).toEqual(Object.keys(others));
});

test('a locked path that a command creates, or a link that it replaces, is undone', async () => {
  const cwd = project({ 'real.json': 'kept' });
  symlinkSync('real.json', join(cwd, '.mcp.json'));
  const { bash } = await open(cwd);
  const output = await bash(
    'echo x >.mcp.json; rm .mcp.json; mkdir -p .claude/agents; touch .claude/agents/a.md offshoot.yaml .mcp.json',
  );
  expect(output).toMatchObject({ isError: true, content: expect.stringMatching(/Denied: .*offshoot\.yaml/) });
  expect(['offshoot.yaml', '.claude'].filter((name) => existsSync(join(cwd, name)))).toEqual([]);
  expect(readlinkSync(join(cwd, '.mcp.json'))).toBe('real.json');
  expect(readFileSync(join(cwd, 'real.json'), 'utf8')).toBe('kept');
});

test('a locked path that a command creates deeper down is undone too, and those that were there stay', async () => {
  const cwd = project({ 'old/.claude/settings.json': 'kept', 'src/a': 'kept' });
  const { bash } = await open(cwd);
  const output = await bash(
    'git init -q sub/deep; touch sub/deep/.git/hooks/pre-commit; ln -s ../src sub/.husky; echo x > src/.mcp.json',
  );
  expect(output).toMatchObject({ isError: true, content: expect.stringContaining('sub/deep/.git') });
  const paths = ['sub/deep/.git', 'sub/.husky', 'src/.mcp.json', 'old/.claude/settings.json', 'src/a'];
  expect(paths.filter((path) => existsSync(join(cwd, path)))).toEqual(['old/.claude/settings.json', 'src/a']);
});

test('so is one among packages, whose own stay', async () => {
  const cwd = project({ 'node_modules/old/.husky/hook': 'kept' });
  const output = await (await open(cwd)).bash(
    'git init -q node_modules/new; touch node_modules/new/.git/hooks/pre-commit',
  );
  expect(output).toMatchObject({ isError: true, content: '[Denied: node_modules/new/.git may not be written.]' });
  expect(['new/.git', 'old/.husky'].filter((path) => existsSync(join(cwd, 'node_modules', path)))).toEqual([
    'old/.husky',
  ]);
});

test('has no network and no sockets, which full-access has', async () => {
  const cwd = project();
  const { port } = (await listen({ port: 0, host: '127.0.0.1' })).address() as AddressInfo;
  const sockets = [{ path: join(cwd, '../a.sock') }, { path: join(cwd, 'b.sock') }];
  await Promise.all(sockets.map(listen));
  const { bash } = await open(cwd);
  for (const address of [{ port, host: '127.0.0.1' }, ...sockets]) {
    const command = `node -e '${dial(address)}'`;
    expect(await bash(command)).toEqual({ content: 'no way' });
    expect(await bash(command, { sandbox: 'full-access' })).toEqual({ content: 'reached' });
  }
});

test('sees only the variables that are passed, and no other process', async () => {
  vi.stubEnv('SOME_API_KEY', 'SECRET');
  vi.stubEnv('PASSED', 'yes');
  const { bash } = await open(project(), { toolEnv: ['PASSED'] });
  for (const sandbox of ['workspace-write', 'full-access']) {
    const { content } = await bash('env', { sandbox, env: { DEPTH: '2' } });
    expect(content.split('\n')).toEqual(expect.arrayContaining(['PASSED=yes', 'DEPTH=2']));
    expect(content).not.toContain('SECRET');
  }
  const seen = await bash('for p in /proc/[0-9]*; do read name < $p/comm; echo $name; done');
  expect(seen.content).toMatch(/^bwrap(\n(bash|cat)){3,4}$/);
});

test('an agent can be confined read-only, with the network and a folder of its own', async () => {
  const cwd = project({ '../own/old': '' });
  const own = join(cwd, '../own');
  const { port } = (await listen({ port: 0, host: '127.0.0.1' })).address() as AddressInfo;
  const { workspace, processes } = await open(cwd);
  const script = `touch here ${own}/there; node -e '${dial({ port, host: '127.0.0.1' })}'`;
  const options = await confine(
    { command: 'sh', args: ['-c', script], cwd, env: { PATH: String(process.env.PATH) } },
    { sandbox: 'read-only', rules: workspace.rules, processes, network: true, writable: [own] },
  );
  expect((await processes.start(options).stdout.toArray()).join('')).toBe('reached');
  expect([join(cwd, 'here'), join(own, 'there')].map(existsSync)).toEqual([false, true]);
});

test.each(['workspace-write', 'full-access'])('a command can open its streams by name under %s', async (sandbox) => {
  const { bash } = await open(project(), { sandbox });
  const command = 'set -e; echo one > /dev/stderr; echo two > /dev/stdout; cat /dev/stdin; echo three';
  expect(await bash(command)).toEqual({ content: 'one\ntwo\nthree' });
});

test.each([
  [':', true],
  [
    'git remote add origin https://example.com/a.git; git -c user.name=a -c user.email=a@b commit --allow-empty -m a',
    true,
  ],
  ['git config core.fsmonitor ./run', false],
  ['touch .git/hooks/pre-commit', false],
  ['echo /elsewhere > .git/objects/info/alternates', false],
  ['ln -s /elsewhere .git/refs/link', false],
])('a repository that appears during a command is left alone only if it can run nothing: %s', async (more, stays) => {
  const cwd = project();
  const seen = [];
  await (await open(cwd)).bash(`git init -q mine; cd mine; ${more}`, {
    watcher: { childId: 'a', changed: (each) => seen.push(each.type) },
  });
  expect([existsSync(join(cwd, 'mine/.git')), seen.includes('aside')]).toEqual([stays, !stays]);
});
