import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { open, repository, write } from '../../support/workspace.js';

const FILES = {
  '.gitignore': 'out\nnode_modules\ntarget\n*.tsbuildinfo\nmine\n',
  'a/x': 'ax',
  'b/x': 'bx',
  c: 'c',
  kept: '',
};
const sh = (cwd: string, script: string) =>
  execFileSync('bash', ['-c', script], { cwd, encoding: 'utf8', stdio: 'pipe' });
const contentsOf = (folder: string) =>
  sh(
    folder,
    `find . -mindepth 1 -printf '%p %y %m\\n' | sort; find . -type f ! -path ./.git | sort | xargs cksum; git status -s; git ls-files -v`,
  );
const birthOf = (folder: string) => statSync(join(folder, 'kept')).birthtimeMs;

const CHANGES = [
  ...['echo new > c', 'rm c', 'chmod +x c', 'rm -r a', 'chmod 700 a', 'mkdir empty', 'echo new > a/y', 'mkfifo a/pipe'],
  ...['mv a t; mv b a; mv t b', 'rm -r a; ln -s b a', 'rm c; mkdir c; echo new > c/x', 'mkdir out; echo new > out/x'],
  ...[
    'cp -p c t; printf C > c; touch -r t c; rm t',
    'git init -q a',
    'echo c >> .gitignore',
    'git add -A',
    'git rm -q --cached b/x',
  ],
  ...['git update-index --skip-worktree c; echo new > c', 'mkdir fake; touch fake/CACHEDIR.TAG fake/x'],
];

test('no task sees anything of an earlier one, although it gets the same files', async () => {
  const cwd = repository(FILES);
  const { worktrees } = (await open(cwd, { sandbox: 'full-access' })).workspace;
  let serial = 0;
  let folder = await worktrees.enter('0', cwd);
  const [pristine, birth] = [contentsOf(folder), birthOf(folder)];
  const property = fc.asyncProperty(fc.array(fc.constantFrom(...CHANGES), { maxLength: 4 }), async (changes) => {
    sh(folder, `${changes.join('\n')}\ntrue`);
    await worktrees.leave(String(serial++), cwd);
    folder = await worktrees.enter(String(serial), cwd);
    expect([contentsOf(folder), birthOf(folder)]).toEqual([pristine, birth]);
  });
  await fc.assert(property, {
    seed: 28,
    numRuns: 35,
    endOnFailure: true,
    examples: CHANGES.map((change) => [[change]]),
  });
});

test("a spare follows the user's files and packages, and is not used once a child has changed a package", async () => {
  const cwd = repository(FILES);
  write(cwd, { 'node_modules/dep/index.js': 'dep' });
  const { worktrees } = (await open(cwd, { sandbox: 'full-access' })).workspace;
  const next = async (id: number) => {
    await worktrees.leave(String(id - 1), cwd);
    return worktrees.enter(String(id), cwd);
  };
  write(await worktrees.enter('0', cwd), { 'node_modules/dep/index.js': 'spoilt' });
  expect(sh(await next(1), 'cat node_modules/dep/*')).toBe('dep');
  sh(cwd, 'git rm -q c; echo new > d');
  expect(sh(await next(2), 'ls -m; git status -s')).toBe('a, b, d, kept, node_modules\n');
  write(cwd, { 'node_modules/more/index.js': 'more' });
  expect(sh(await next(3), 'cat node_modules/more/*')).toBe('more');
});

test('caches go to the next task with the same sandbox, but not to a cold worktree', async () => {
  const cwd = repository(FILES);
  const outside = join(cwd, '../tool-cache');
  write(outside, { users: '' });
  const { workspace, bash } = await open(cwd, { sandbox: 'workspace-write', cache: ['mine', outside] });
  const { worktrees } = workspace;
  const fill = `mkdir -p target mine; touch target/CACHEDIR.TAG mine/a a.tsbuildinfo ${outside}/a`;
  const look = `ls -d target/* mine/* *.tsbuildinfo ${outside}/* 2>/dev/null | wc -l`;
  expect(await bash(fill, { cwd: await worktrees.enter('a', cwd) })).toEqual({ content: '[No output.]' });
  expect(await worktrees.leave('a', cwd)).toEqual([]);

  expect(await bash(look, { cwd: await worktrees.enter('cold', cwd, { isCold: true }) })).toEqual({ content: '0' });
  expect(existsSync(join(await worktrees.enter('free', cwd, { sandbox: 'full-access' }), 'target'))).toBe(false);
  const folder = await worktrees.enter('b', cwd);
  expect(await bash(look, { cwd: folder })).toEqual({ content: '4' });
  expect(readdirSync(outside)).toEqual(['users']);

  // tsc would not write its outputs again.
  write(folder, { 'out/a.js': '' });
  await worktrees.leave('b', cwd);
  expect(await bash(look, { cwd: await worktrees.enter('c', cwd) })).toEqual({ content: '3' });
});
