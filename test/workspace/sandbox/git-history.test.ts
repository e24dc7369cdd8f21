import { execFileSync } from 'node:child_process';
import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { git, open, PRIVATE_KEY, repository, write } from '../../support/workspace.js';

const EVERYTHING = 'git cat-file --batch-all-objects --batch';

function commit(cwd: string, files: Record<string, string>) {
  write(cwd, files);
  git(cwd, 'add', '-A');
  git(cwd, 'commit', '-m', 'More');
}

test.each([
  ['by its name', '.env', 'SECRET'],
  ['by its content', 'ops/deploy', PRIVATE_KEY],
])('a file that is secret %s cannot be read from history, and the rest can', async (_, name, content) => {
  const cwd = repository({ [name]: content, Makefile: 'all:\n', 'a.txt': 'one\n' });
  git(cwd, 'rm', name);
  commit(cwd, { 'a.txt': 'two\n' });
  git(cwd, 'gc');
  const { bash } = await open(cwd);
  expect((await bash(`git show HEAD~:${name}; ${EVERYTHING}`)).content).not.toContain('SECRET');
  expect(await bash('git log -p')).toEqual({ content: expect.stringMatching(/\+two.*Withheld.*\+all:.*\+one/s) });
  expect(await bash('echo three > a.txt; git diff')).toEqual({ content: expect.stringMatching(/-two\n\+three/) });
});

test('a secret that is staged or committed later is withheld too, and later commits are seen', async () => {
  const cwd = repository({ 'a.txt': 'one\n' });
  const { bash } = await open(cwd);
  await bash('true');
  write(cwd, { '.env': 'SECRET' });
  git(cwd, 'add', '.env');
  expect((await bash(`git show :.env; ${EVERYTHING}`)).content).not.toContain('SECRET');
  commit(cwd, { 'a.txt': 'two\n', '.env': 'SECRET too' });
  const { content } = await bash(`git log -p; ${EVERYTHING}`);
  expect(content).toMatch(/\+two.*\+one/s);
  expect(content).not.toContain('SECRET');
});

test('the same holds in a worktree, and for a repository inside the folder', async () => {
  const cwd = repository({ '.env': 'SECRET', 'a.txt': 'one\n' });
  git(cwd, 'clone', '.', 'inner');
  const { bash, workspace } = await open(cwd);
  const worktree = await workspace.worktrees.enter('child', cwd);
  for (const { content } of [await bash('git log -p', { cwd: worktree }), await bash('git -C inner log -p')]) {
    expect(content).toContain('+one');
    expect(content).not.toContain('SECRET');
  }
});

test('git diff works beside a tracked secret', async () => {
  const { bash } = await open(repository({ 'a.pem': 'SECRET', 'b.txt': 'one\n' }));
  const output = await bash('echo two > b.txt; git diff; cat a.pem');
  expect(output).toEqual({ content: expect.stringContaining('+two') });
  expect(output.content).not.toContain('SECRET');
});

test('git diff works beside tracked settings that a token was put in', async () => {
  const cwd = repository({ '.npmrc': 'fund=false\n', 'b.txt': 'one\n' });
  write(cwd, { '.npmrc': '_authToken=SECRET\n' });
  const output = await (await open(cwd)).bash('echo two > b.txt; git diff');
  expect(output).toEqual({ content: expect.stringContaining('+two') });
  expect(output.content).not.toContain('SECRET');
});

test("what a command writes to one hidden file does not show in another's place", async () => {
  const cwd = repository({ '.env': 'SECRET' });
  write(cwd, { '.npmrc': '_authToken=SECRET\n' });
  const { content } = await (await open(cwd)).bash('echo written > .npmrc; cat .env; echo end');
  expect(content).toMatch(/Read-only file system\nend$/);
});

test('git works in a checkout that is older than the latest 20,000 commits', async () => {
  const cwd = repository({ '.env': 'SECRET', 'a.txt': 'one\n' });
  git(cwd, 'checkout', '-b', 'old');
  commit(cwd, { 'a.txt': 'two\n' });
  git(cwd, 'checkout', 'main');
  const later = (_, n) => `commit refs/heads/long\ncommitter a <a@b> ${4e9 + n} +0000\ndata 0\n`;
  execFileSync('git', ['fast-import', '--quiet'], { cwd, input: Array.from({ length: 20_001 }, later).join('') });
  const { bash } = await open(cwd);
  expect(await bash('git branch -v && git show')).toEqual({ content: expect.stringMatching(/old.*Withheld.*\+one/s) });
  git(cwd, 'checkout', 'old');
  expect(await bash('git show')).toEqual({ content: expect.stringContaining('+two') });
});

test('commands go on working after the system has cleared out its temporary folder', async () => {
  const cwd = repository({ '.env': 'SECRET', 'a.txt': 'one\n' });
  const temporary = join(cwd, '../tmp');
  mkdirSync(temporary);
  vi.stubEnv('TMPDIR', temporary);
  onTestFinished(() => void vi.unstubAllEnvs());
  const { bash } = await open(cwd);
  await bash('true');
  rmSync(temporary, { recursive: true });
  mkdirSync(temporary);
  expect(await bash('git log -p')).toEqual({ content: expect.stringMatching(/Withheld.*\+one/s) });
});

test('allowRead makes an exception', async () => {
  const { bash } = await open(repository({ '.env.test': 'allowed' }), { allowRead: ['.env.test'] });
  expect(await bash('git show HEAD:.env.test')).toEqual({ content: 'allowed' });
});

test('a history that cannot be looked through is hidden whole', async () => {
  const cwd = repository({ '.env': 'SECRET' });
  write(join(cwd, '.git'), { config: '[broken' });
  expect(await (await open(cwd)).bash('ls .git/objects')).toEqual({ content: '[No output.]' });
});

test.each([true, false])(
  "a hidden file, such as a bench's answers, stays hidden in a worktree: %s",
  async (isolated) => {
    const cwd = repository({ 'quiz/answers.csv': 'SECRET\n', 'a.txt': 'one\n' });
    const { bash, workspace } = await open(cwd, { hidden: [join(cwd, 'quiz/answers.csv')] });
    const folder = isolated ? await workspace.worktrees.enter('child', cwd) : cwd;
    const { content } = await bash(`cat quiz/answers.csv; git log -p; ${EVERYTHING}`, { cwd: folder });
    expect(content).toContain('+one');
    expect(content).not.toContain('SECRET');
  },
);
