import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { git, open, PRIVATE_KEY, project, repository, write } from '../../support/workspace.js';

const SANDBOXES = ['workspace-write', 'full-access'] as const;

function programs(folder: string, scripts: Record<string, string>) {
  for (const [name, script] of Object.entries(scripts)) {
    write(folder, { [name]: script.startsWith('#!') ? script : `#!/bin/sh\n${script}\n` });
    chmodSync(join(folder, name), 0o755);
  }
}

function home(files = {}) {
  const folder = project(files);
  vi.stubEnv('HOME', folder);
  return folder;
}

describe.each(SANDBOXES)('in a worktree, under %s', (sandbox) => {
  async function inWorktree(cwd: string, settings = {}) {
    const opened = await open(cwd, { sandbox, ...settings });
    const folder = await opened.workspace.worktrees.enter('a', cwd);
    const context = { cwd: folder, sandbox, env: {}, signal: new AbortController().signal };
    const check = (script: string) =>
      opened.workspace.checks.run({ script, shown: script, env: {}, timeout: 60_000 }, '', context);
    return { ...opened, folder, check };
  }

  test("a path into the checkout means the child's copy", async () => {
    const cwd = repository({ a: 'users' });
    symlinkSync(cwd, join(cwd, '../alias'));
    const { tool, bash, check, folder } = await inWorktree(cwd);
    await tool('write_file', { path: `${cwd}/a`, content: 'first' }, { cwd: folder });
    await tool('edit_file', { path: `${cwd}/../alias/a`, old_string: 'first', new_string: 'childs' }, { cwd: folder });
    expect(await tool('grep', { pattern: 's', path: cwd }, { cwd: folder })).toBe('a:1:childs');
    expect(await check(`cat ${cwd}/a`)).toMatchObject({ passed: true, output: 'childs' });
    const { content } = await bash(`echo ! >> ${cwd}/a; cat ${folder}/a`, { cwd: folder });
    expect(content).toMatch(sandbox === 'full-access' ? `Use ${folder} in its place` : 'childs!');
    expect(readFileSync(join(cwd, 'a'), 'utf8')).toBe('users');
  });

  test("nothing writes through to the user's packages, and tools can keep their caches among them", async () => {
    const cwd = repository({ '.gitignore': 'node_modules', 'node_modules/dep/a': 'users' });
    const { tool, bash, folder } = await inWorktree(cwd);
    expect(await tool('read_file', { path: 'node_modules/dep/a' }, { cwd: folder })).toContain('users');
    await tool('write_file', { path: 'node_modules/dep/a', content: 'new' }, { cwd: folder }).catch(() => {});
    await bash('echo new > node_modules/dep/a; rm node_modules/dep/a', { cwd: folder });
    expect(await bash('mkdir node_modules/.cache', { cwd: folder })).not.toHaveProperty('isError');
    expect([
      readFileSync(join(cwd, 'node_modules/dep/a'), 'utf8'),
      existsSync(join(cwd, 'node_modules/.cache')),
    ]).toEqual(['users', false]);
  });

  test('a tool that writes among the packages works, at the latest when it is run again', async () => {
    const cwd = repository({ a: '' });
    write(cwd, { 'node_modules/dep/a': 'users ', '.venv/pyvenv.cfg': '', '.venv/lib/x/site-packages/dep/a': 'users' });
    const { bash, folder, workspace } = await inWorktree(cwd);
    const all = 'node_modules/dep/a .venv/lib/x/site-packages/dep/a';
    const first = await bash(`touch ${all}`, { cwd: folder });
    expect(first.content).toMatch(sandbox === 'full-access' ? 'No output' : 'can be run again');
    expect(await bash(`cat ${all} && rm ${all}`, { cwd: folder })).toEqual({ content: 'users users' });
    expect(await workspace.worktrees.leave('a', cwd)).toEqual([]);
    expect(await bash(`rm ${all}`, { cwd: await workspace.worktrees.enter('b', cwd) })).not.toHaveProperty('isError');
    expect(readFileSync(join(cwd, 'node_modules/dep/a'), 'utf8')).toBe('users ');
  });

  test('setup can change a package, and a copied one keeps the rest', async () => {
    const packages = { 'node_modules/a/x': 'a', 'node_modules/b/x': 'b', '.venv/pyvenv.cfg': '', '.venv/lib/x': 'v' };
    const cwd = repository({ '.gitignore': 'node_modules\n.venv', ...packages });
    const all = 'cat node_modules/[ab]/x .venv/lib/x';
    const setup = 'printf A > node_modules/a/x; printf V > .venv/lib/x';
    for (const [worktree, output] of [
      [{ setup }, 'AbV'],
      [{ copy: ['node_modules/a'] }, 'abv'],
    ] as const) {
      const { check, workspace } = await inWorktree(cwd, { worktree });
      expect(await check(all)).toMatchObject({ output });
      expect(await workspace.worktrees.leave('a', cwd)).toEqual([]);
    }
  });

  test("a program in the checkout is the child's, or else fails and does not give way to another", async () => {
    const cwd = repository({ '.gitignore': 'built' });
    programs(cwd, { 'bin/mine': 'echo users', 'built/true': 'echo users' });
    vi.stubEnv('PATH', `${cwd}/bin:${cwd}/built:${process.env.PATH}`);
    const { check, folder } = await inWorktree(cwd);
    programs(folder, { 'bin/mine': 'echo childs' });
    expect(await check('mine')).toMatchObject({ output: 'childs' });
    expect(await check('env true')).toMatchObject({ passed: false, output: expect.stringContaining('worktree.copy') });
  });

  test('a toolchain that is installed in the checkout is there', async () => {
    const cwd = repository({ '.gitignore': 'env', 'env/conda-meta/history': '', 'env/share/data': 'data' });
    programs(cwd, { 'env/bin/mine': 'cat "$(dirname "$0")/../share/data"' });
    vi.stubEnv('PATH', `${cwd}/env/bin:${process.env.PATH}`);
    expect(await (await inWorktree(cwd)).check('mine')).toMatchObject({ output: 'data' });
  });

  test.each([
    ['does not ignore', '.venv', ':'],
    ['does not ignore, with an unusual name', 'env[3]', ':'],
    ['tracks', '.venv', 'git add .venv'],
  ])("a venv that git %s leads to the child's code", async (_, venv, more) => {
    const cwd = repository({ 'src/calc.py': 'print("users")' });
    const make = `python3 -m venv --without-pip '${venv}'; rm -f '${venv}/.gitignore'; echo $PWD/src > "$(echo '${venv}'/lib/*/site-packages)/calc.pth"`;
    execFileSync('bash', ['-ec', `${make}; ${more}`], { cwd });
    const { check, folder } = await inWorktree(cwd);
    write(folder, { 'src/calc.py': 'print("childs")' });
    expect(await check(`'${venv}/bin/python' -Bc 'import calc'`)).toMatchObject({ output: 'childs' });
  });

  test('packages that git does not ignore stay off the branch, and a merge has them', async () => {
    const cwd = repository({ a: '' });
    write(cwd, { 'node_modules/dep/a': 'dep', '.venv/pyvenv.cfg': '', '.venv/lib/a': '', 'venv/mine.py': '' });
    const { check, workspace, folder } = await inWorktree(cwd);
    expect(git(folder, 'ls-files')).toBe('a\nvenv/mine.py');
    await check('touch node_modules/new .venv/new');
    expect(await workspace.worktrees.leave('a', cwd)).not.toContainEqual(expect.objectContaining({ type: 'branch' }));
    const merged = await workspace.worktrees.enter('b', cwd, { base: git(cwd, 'rev-parse', 'HEAD'), isCold: true });
    expect(readFileSync(join(merged, 'node_modules/dep/a'), 'utf8')).toBe('dep');
  });

  test('a check does not test the old packages in silence', async () => {
    const lock = (sum: string) => ({ 'package-lock.json': `sha512-${sum.repeat(30)}` });
    const cwd = repository({ '.gitignore': 'node_modules', 'node_modules/a': 'old', ...lock('a') });
    programs(cwd, { '../bin/npm': 'printf new > node_modules/a' });
    vi.stubEnv('PATH', `${join(cwd, '../bin')}:${process.env.PATH}`);
    const { check, folder, told } = await inWorktree(cwd);
    write(folder, lock('b'));
    expect([(await check('cat node_modules/a')).output, told]).toEqual(
      sandbox === 'full-access' ? ['new', []] : ['old', [expect.stringContaining('--network')]],
    );
  });

  test('a check is refused beside an installed copy of the project, which no edit reaches', async () => {
    const cwd = repository({ '.gitignore': '.venv', '.venv/pyvenv.cfg': '' });
    const installed = { copy: [cwd, false], linked: [cwd, true], other: [`${cwd}-other`, false] };
    for (const [name, [folder, editable]] of Object.entries(installed))
      write(`${cwd}/.venv/lib/python3/site-packages/${name}-1.dist-info`, {
        'direct_url.json': JSON.stringify({ url: `file://${folder}`, dir_info: { editable } }),
      });
    const { workspace, folder } = await inWorktree(cwd);
    const context = { cwd: folder, sandbox, env: {}, signal: new AbortController().signal };
    const probe = (script) => workspace.checks.probe({ script, shown: script, env: {}, timeout: 60_000 }, context);
    await expect(probe('true')).rejects.toThrow('cannot run: copy-1 is installed as a copy');
    await probe('true && pip install .');
  });

  test('a failure on an ignored file names worktree.copy', async () => {
    const { check } = await inWorktree(repository({ '.gitignore': 'local', 'local/data': '' }));
    expect((await check('cat local/data')).output).toContain('worktree.copy: [local/data]');
  });
});

test('links, interpreters and variables lead to toolchains in the home folder, and not to their credentials', async () => {
  const folder = home({
    ...{ 'sdk/src/fmt/a': 'sdk ', 'py/lib/a': 'py ', 'cargo/registry/a': 'cargo ', 'cargo/credentials.toml': 'SECRET' },
    ...{ '.cache/ms-playwright/a': 'browser ', '.m2/settings.xml': '<password>SECRET</password>', notes: 'SECRET' },
  });
  programs(folder, {
    'sdk/bin/go': 'cat ~/sdk/src/fmt/a',
    'py/bin/interpreter': 'cat ~/py/lib/a',
    '.local/bin/script': `#!${folder}/py/bin/interpreter\n`,
    true: 'echo mine',
  });
  symlinkSync('../../sdk/bin/go', join(folder, '.local/bin/go'));
  symlinkSync('../../notes', join(folder, '.local/bin/notes'));
  vi.stubEnv('PATH', `${folder}/.local/bin:${folder}:/usr/bin:/bin`);
  vi.stubEnv('CARGO_HOME', `${folder}/cargo`);
  const { bash } = await open(project());
  const all = 'go; script; cat $CARGO_HOME/*/a ~/.cache/*/a; env true; grep -rs SECRET ~ ~/.local/bin/notes; :';
  expect(await bash(all)).toEqual({ content: 'sdk py cargo browser mine' });
});

test("a child's own links and venvs show it nothing more", async () => {
  const folder = home({ 'private/lib/a': 'SECRET' });
  programs(folder, { 'private/bin/python3': 'echo SECRET' });
  const cwd = project({ '.venv/pyvenv.cfg': `home = ${folder}/private/bin`, '.venv/bin/a': '' });
  symlinkSync(`${folder}/private/bin/python3`, join(cwd, '.venv/bin/python'));
  vi.stubEnv('PATH', `${cwd}/.venv/bin:/usr/bin:/bin`);
  expect(await (await open(cwd)).bash('grep -rs SECRET ~; :')).toEqual({ content: '[No output.]' });
});

test('readable shows a folder without its secrets, and a failure for want of it says so', async () => {
  const folder = home({ 'data/a': 'data', 'data/.env': 'SECRET', 'data/deploy': PRIVATE_KEY, '.ssh/id_rsa': 'SECRET' });
  const cwd = repository({ '.gitignore': 'big', 'big/a': ' big' });
  const { bash: without, told } = await open(cwd);
  const { content } = await without('cat ~/data/a ~/.ssh/id_rsa ~/none/a');
  expect(told).toEqual([expect.stringContaining(`--readable ${folder}/data,`)]);
  expect(content).toContain(told[0]);

  const { bash, workspace } = await open(cwd, { readable: ['~/data', 'big'] });
  const worktree = await workspace.worktrees.enter('a', cwd);
  const all = 'cat ~/data/a big/a; grep -rs SECRET ~; touch ~/data/b big/b 2>/dev/null || echo " closed"';
  expect(await bash(all, { cwd: worktree })).toEqual({ content: 'data big closed' });
});

test("a confined git has the user's settings for files, and none of their tokens", async () => {
  home({
    '.gitconfig': '[core]\nautocrlf = true\nexcludesFile = ~/ignore\n[http]\nextraHeader = SECRET\n',
    ignore: 'junk',
  });
  const cwd = repository({ a: 'one\n' });
  git(cwd, 'config', 'http.extraHeader', 'SECRET');
  const { bash, workspace } = await open(cwd);
  const script = 'touch a junk; git status --short; git config --list | grep -e SECRET -e formatversion';
  expect(await bash(script, { cwd: await workspace.worktrees.enter('a', cwd) })).toEqual({
    content: 'core.repositoryformatversion=0',
  });
});

test("a failure on one of the project's secrets names allowRead", async () => {
  const { bash } = await open(project({ '.env.test': 'SECRET' }));
  expect((await bash('cat .env.test')).content).toContain('allowRead: [.env.test]');
});
