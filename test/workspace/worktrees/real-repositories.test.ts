import { existsSync, mkdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { git, open, project, repository, write } from '../../support/workspace.js';

const changed = (artifacts) => artifacts.flatMap(({ type, path }) => (type === 'file' ? path : []));

test.each(['.offshoot', '../state'])(
  "workspace packages are the child's own, and others are found, from %s",
  async (state) => {
    const cwd = repository({
      '.gitignore': 'node_modules/',
      'core/package.json': '{}',
      'core/index.js': 'module.exports = "old"',
      'web/package.json': '{}',
      'web/main.js': 'console.log(require("@shop/core"), require("dep"), require("top"))',
      'node_modules/top/index.js': 'module.exports = "top"',
      'node_modules/dep/index.js': 'module.exports = 1',
      'web/node_modules/dep/index.js': 'module.exports = 2',
    });
    mkdirSync(join(cwd, 'node_modules/@shop'));
    symlinkSync('../../core', join(cwd, 'node_modules/@shop/core'));
    const { workspace, bash } = await open(cwd, { state });
    const folder = await workspace.worktrees.enter('a', cwd);
    write(folder, { 'core/index.js': 'module.exports = "new"' });
    const nested = await workspace.worktrees.enter('b', folder);
    for (const each of [folder, nested])
      expect(await bash('node web/main.js', { cwd: each })).toEqual({ content: 'new 2 top' });
    expect(await bash('echo x > node_modules/top/index.js', { cwd: folder })).toMatchObject({ isError: true });
    expect(changed(await workspace.worktrees.leave('a', cwd))).toEqual(['core/index.js']);
    expect(readFileSync(join(cwd, 'node_modules/top/index.js'), 'utf8')).toContain('top');
  },
);

test('a sparse, partial clone stays sparse, and keeps what lies outside its cone', async () => {
  const origin = repository({ 'in/a': 'old', 'out/b': 'never fetched', 'out/c': 'nor this' });
  git(origin, 'config', 'uploadpack.allowFilter', 'true');
  const cwd = project();
  git(cwd, 'clone', '--sparse', '--filter=blob:none', `file://${origin}`, '.');
  git(cwd, 'sparse-checkout', 'set', '--sparse-index', 'in');
  const { worktrees } = (await open(cwd)).workspace;
  const folder = await worktrees.enter('a', cwd);
  expect(existsSync(join(folder, 'out'))).toBe(false);
  write(folder, { 'in/a': 'new', 'out/c': 'new', 'out/d': 'new' });
  await worktrees.undoing('a', async () => write(folder, { junk: '' }));
  expect(changed(await worktrees.leave('a', cwd))).toEqual(['in/a', 'out/c', 'out/d']);
});

test('what a check wrote before a kill is undone when it runs again', async () => {
  const cwd = repository({ a: 'old' });
  const { worktrees } = (await open(cwd)).workspace;
  const folder = await worktrees.enter('a', cwd);
  write(folder, { a: 'new' });
  await new Promise((cutOff) =>
    worktrees.undoing('a', () => new Promise(() => cutOff(write(folder, { a: 'spoilt', junk: '' })))),
  );
  const next = (await open(cwd)).workspace.worktrees;
  expect(await next.undoing('a', async () => readFileSync(join(folder, 'a'), 'utf8'))).toBe('new');
  expect(changed(await next.leave('a', cwd))).toEqual(['a']);
});

describe('worktree.setup and worktree.copy', () => {
  const files = {
    '.gitignore': 'local*',
    'setup.sh': 'cat local.ini > made; echo x > local.out; echo x >> a',
    a: '',
    'local.ini': 'mine',
    'local.other': '',
  };

  test("prepare a worktree, and what they make is not the child's work", async () => {
    const cwd = repository(files);
    const { worktrees } = (await open(cwd, { worktree: { setup: 'sh setup.sh', copy: ['*.ini'] } })).workspace;
    const folder = await worktrees.enter('a', cwd);
    expect([readFileSync(join(folder, 'made'), 'utf8'), existsSync(join(folder, 'local.other'))]).toEqual([
      'mine',
      false,
    ]);
    write(folder, { 'setup.sh': 'touch ran' });
    expect(await worktrees.leave('a', cwd)).toEqual([
      { type: 'branch', name: 'offshoot-a' },
      { type: 'file', path: 'setup.sh' },
    ]);
    const again = await worktrees.enter('a', cwd);
    expect([readFileSync(join(again, 'setup.sh'), 'utf8'), existsSync(join(again, 'ran'))]).toEqual([
      'touch ran',
      false,
    ]);
  });

  test('a setup that fails says why', async () => {
    const cwd = repository(files);
    const { worktrees } = (await open(cwd, { worktree: { setup: 'echo no registry; false' } })).workspace;
    await expect(worktrees.enter('a', cwd)).rejects.toThrow('no registry');
    expect(await worktrees.leave('a', cwd)).toEqual([]);
    expect(git(cwd, 'worktree', 'list').split('\n')).toHaveLength(1);
  });
});

describe("a child's work is not lost in silence", () => {
  async function after(command, cwd = repository({ a: 'old' })) {
    const { workspace, bash } = await open(cwd, { sandbox: 'full-access' });
    const folder = await workspace.worktrees.enter('a', cwd);
    const alias = 'git() { command git -c user.name=t -c user.email=t@localhost -c protocol.file.allow=always "$@"; }';
    expect(await bash(`${alias}; set -e; ${command}`, { cwd: folder })).not.toHaveProperty('isError');
    return { cwd, folder, left: workspace.worktrees.leave('a', cwd) };
  }

  test.each(['--assume-unchanged', '--skip-worktree'])('behind %s', async (flag) => {
    expect(changed(await (await after(`git update-index ${flag} a; echo new > a`)).left)).toEqual(['a']);
  });

  test.each(['git stash', 'git commit -am work; git checkout HEAD~', 'git commit -am work; git reset --hard HEAD~'])(
    'after %s',
    async (command) => {
      const { cwd, left } = await after(`echo new > a; ${command}`);
      const [{ type, name }] = await left;
      expect([type, git(cwd, 'show', `${name}:a`)]).toEqual(['aside', 'new']);
    },
  );

  test('when its worktree has vanished', async () => {
    await expect((await after('echo new > a; rm -rf "$PWD"')).left).rejects.toThrow('vanished');
    const cwd = repository({ a: 'old' });
    const { worktrees } = (await open(cwd)).workspace;
    await worktrees.enter('a', cwd);
    rmSync(join(cwd, '.offshoot/worktrees'), { recursive: true });
    await expect(worktrees.enter('a', cwd, { mayHaveEdits: true })).rejects.toThrow('vanished');
  });

  test('in a submodule', async () => {
    const inSubmodule = (command) => {
      const cwd = repository({ a: 'old' });
      git(cwd, '-c', 'protocol.file.allow=always', 'submodule', 'add', repository({ b: 'old' }), 'sub');
      git(cwd, 'commit', '-m', 'Add a submodule');
      return after(`git submodule update --init; cd sub; ${command}`, cwd);
    };
    expect(changed(await (await inSubmodule('echo new > ../a')).left)).toEqual(['a']);
    for (const command of ['echo new > b', 'echo new > b; git commit -am work']) {
      const { left, folder } = await inSubmodule(command);
      await expect(left).rejects.toThrow('the submodule sub');
      expect(readFileSync(join(folder, 'sub/b'), 'utf8')).toBe('new\n');
    }
  });
});
