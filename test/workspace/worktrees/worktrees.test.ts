import { chmodSync, existsSync, readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { repositoryFor } from '../../../src/workspace/worktrees/location.js';
import { git, open, PRIVATE_KEY, project, repository, write } from '../../support/workspace.js';

const read = (...path: string[]) => readFileSync(join(...path), 'utf8');
const branch = (id: string) => ({ type: 'branch', name: `offshoot-${id}` });
const files = (...paths: string[]) => paths.map((path) => ({ type: 'file', path }));

test("a child starts from what its parent sees, and the parent's index and files are untouched", async () => {
  const cwd = repository({ edited: 'old', staged: 'old', deleted: 'old', 'folder/a': 'old', '.gitignore': 'built' });
  git(cwd, 'checkout', '-b', 'feature');
  write(cwd, { staged: 'new' });
  git(cwd, 'add', 'staged');
  write(cwd, { edited: 'new', 'ünt racked': 'new', built: '', '.env': 'SECRET', deploy: PRIVATE_KEY });
  for (const name of ['deleted', 'folder']) rmSync(join(cwd, name), { recursive: true });
  symlinkSync('edited', join(cwd, 'folder'));
  write(cwd, { '.offshoot/.gitignore': '*' });
  const before = [git(cwd, 'status', '--porcelain', '--branch'), readFileSync(join(cwd, '.git/index'))];

  const { workspace } = await open(cwd);
  const folder = await workspace.worktrees.enter('a', cwd);
  expect(readdirSync(folder).sort()).toEqual(['.git', '.gitignore', 'edited', 'folder', 'staged', 'ünt racked']);
  expect(['edited', 'staged', 'folder'].map((name) => read(folder, name))).toEqual(['new', 'new', 'new']);
  write(folder, { nëw: 'child' });
  expect(await workspace.worktrees.leave('a', cwd)).toEqual([branch('a'), ...files('nëw')]);
  expect([git(cwd, 'status', '--porcelain', '--branch'), readFileSync(join(cwd, '.git/index'))]).toEqual(before);

  git(cwd, 'reset', '--hard');
  git(cwd, 'cherry-pick', 'offshoot-a');
  expect([read(cwd, 'nëw'), read(cwd, 'edited')]).toEqual(['child', 'old']);
});

test('an unchanged worktree leaves nothing behind', async () => {
  const cwd = repository({ a: 'old' });
  write(cwd, { a: 'uncommitted' });
  const { workspace } = await open(cwd);
  await workspace.worktrees.enter('a', cwd);
  expect(await workspace.worktrees.leave('a', cwd)).toEqual([]);
  expect(git(cwd, 'for-each-ref', '--format=%(refname)')).toBe('refs/heads/main');
  expect(git(cwd, 'worktree', 'list').split('\n')).toHaveLength(1);
  await workspace.close();
  expect(readdirSync(join(cwd, '.offshoot/worktrees'))).toEqual([]);
});

test('thirty worktrees are made at once, by two supervisors, and all merge', async () => {
  const cwd = repository({ shared: 'old' });
  write(cwd, { shared: 'uncommitted' });
  const supervisors = [await open(cwd), await open(cwd)];
  const ids = Array.from({ length: 30 }, (_, n) => `c${n}`);
  await Promise.all(
    ids.map(async (id, n) => {
      const { workspace } = supervisors[n % 2];
      write(await workspace.worktrees.enter(id, cwd), { [id]: id, ...(n === 7 && { shared: 'changed again' }) });
      expect(await workspace.worktrees.leave(id, cwd)).toContainEqual(branch(id));
    }),
  );
  git(cwd, 'stash');
  for (const id of ids) git(cwd, 'merge', `offshoot-${id}`);
  expect([...ids, 'shared'].map((name) => read(cwd, name))).toEqual([...ids, 'changed again']);
});

test('after a crash the edits are found again, and leaving twice gives the same artifacts', async () => {
  const cwd = repository({ a: 'old' });
  const folder = await (await open(cwd)).workspace.worktrees.enter('a', cwd);
  write(folder, { a: 'new' });
  write(cwd, { '.git/refs/heads/offshoot-a.lock': '', '.git/worktrees/a/index.lock': '' });

  const { workspace } = await open(cwd);
  expect(read(await workspace.worktrees.enter('a', cwd), 'a')).toBe('new');
  for (const _ of [1, 2]) expect(await workspace.worktrees.leave('a', cwd)).toEqual([branch('a'), ...files('a')]);
  expect(git(cwd, 'show', 'offshoot-a:a')).toBe('new');
});

test('a worktree that a crash left half made is made again', async () => {
  const cwd = repository({ a: 'whole' });
  git(cwd, 'worktree', 'add', '--detach', '--no-checkout', '.offshoot/worktrees/a');
  const { workspace } = await open(cwd);
  expect(read(await workspace.worktrees.enter('a', cwd), 'a')).toBe('whole');
  expect(await workspace.worktrees.leave('a', cwd)).toEqual([]);
});

test('a later turn carries on from the branch, in the same subfolder', async () => {
  const cwd = join(repository({ 'sub/a': 'old', top: 'old' }), 'sub');
  const { workspace } = await open(cwd);
  const folder = await workspace.worktrees.enter('a', cwd);
  write(folder, { a: 'first' });
  await workspace.worktrees.leave('a', cwd);
  expect(await workspace.worktrees.enter('a', cwd)).toBe(folder);
  expect([read(folder, 'a'), read(folder, '../top')]).toEqual(['first', 'old']);
  write(folder, { b: 'second' });
  expect(await workspace.worktrees.leave('a', cwd)).toEqual([branch('a'), ...files('a', 'b')]);
});

test("a worktree made from a child's worktree has that child's edits", async () => {
  const cwd = repository({ a: 'old' });
  const { workspace } = await open(cwd);
  const parent = await workspace.worktrees.enter('parent', cwd);
  write(parent, { a: 'parent', fresh: 'parent' });
  repositoryFor(parent);
  const child = await workspace.worktrees.enter('child', parent);
  expect([read(child, 'a'), read(child, 'fresh')]).toEqual(['parent', 'parent']);
  write(child, { b: 'child' });
  expect(await workspace.worktrees.leave('parent', cwd)).toEqual([branch('parent'), ...files('a', 'fresh')]);
  expect(await workspace.worktrees.leave('child', parent)).toEqual([branch('child'), ...files('b')]);
});

test("the tools work in a worktree, and reach neither its siblings nor the parent's folder", async () => {
  const cwd = repository({ a: 'old', '.gitignore': 'node_modules' });
  write(cwd, { 'node_modules/dep/index.js': 'console.log("dep")', '.env': 'SECRET', '.offshoot/store': 'SECRET' });
  const { workspace, tool, bash } = await open(cwd);
  const [own, sibling] = await Promise.all(['a', 'b'].map((id) => workspace.worktrees.enter(id, cwd)));
  write(sibling, { a: 'SECRET' });
  await tool('write_file', { path: 'a', content: 'new' }, { cwd: own });
  expect(await tool('grep', { pattern: 'new' }, { cwd: own })).toBe('a:1:new');
  await expect(tool('write_file', { path: '.git', content: '' }, { cwd: own })).rejects.toThrow('Denied');
  expect(await bash(`git status --short; node -e 'require("dep")'`, { cwd: own })).toEqual({ content: ' M a\ndep' });
  const { content } = await bash(`cat ${sibling}/a ${cwd}/.env ../../store; echo x > ${cwd}/a`, { cwd: own });
  expect(content).not.toContain('SECRET');
  expect(read(cwd, 'a')).toBe('old');
});

test('what an agent committed itself, or put in a repository of its own, is on the branch', async () => {
  const cwd = repository({ a: 'old' });
  const { workspace } = await open(cwd);
  const folder = await workspace.worktrees.enter('a', cwd);
  write(folder, { a: 'new', 'app/main': 'new' });
  git(folder, 'commit', '-am', 'Its own');
  git(join(folder, 'app'), 'init');
  expect(await workspace.worktrees.leave('a', cwd)).toEqual([branch('a'), ...files('a', 'app/main')]);
});

test('an ignored file is committed if the child reported writing it, and else kept aside unless it is a cache', async () => {
  const cwd = repository({ '.gitignore': 'out\nnode_modules\ntarget' });
  const { workspace } = await open(cwd);
  write(await workspace.worktrees.enter('a', cwd), {
    'out/réport': 'new',
    'out/dâta': 'new',
    'node_modules/dep/a': '',
    'target/CACHEDIR.TAG': '',
    'target/debug/a': '',
  });
  const artifacts = await workspace.worktrees.leave(
    'a',
    cwd,
    files('out/réport', 'since-deleted', '../../../.gitignore'),
  );
  const kept = join(cwd, '.offshoot/worktrees/a.ignored');
  expect(artifacts).toEqual([branch('a'), ...files('out/réport'), { type: 'ignored', path: kept }]);
  expect(readdirSync(kept, { recursive: true }).sort()).toEqual(['1', '1/out', '1/out/dâta']);

  write(await workspace.worktrees.enter('a', cwd), { 'out/dâta': 'newer' });
  await workspace.worktrees.leave('a', cwd);
  expect(['1', '2'].map((turn) => read(kept, turn, 'out/dâta'))).toEqual(['new', 'newer']);
});

test('a submodule is replaced by what a child writes there only if it is no longer listed', async () => {
  const cwd = repository({ a: 'old' });
  const library = repository({ b: 'old' });
  for (const name of ['one', 'two']) git(cwd, '-c', 'protocol.file.allow=always', 'submodule', 'add', library, name);
  git(cwd, 'commit', '-m', 'Add submodules');
  const { workspace } = await open(cwd);
  const listed = await workspace.worktrees.enter('c', cwd);
  write(listed, { 'one/new': 'new' });
  await expect(workspace.worktrees.leave('c', cwd)).rejects.toThrow('written into the submodule one');
  expect(read(listed, 'one/new')).toBe('new');

  const unlisted = await workspace.worktrees.enter('a', cwd);
  write(unlisted, { 'one/new': 'new' });
  git(unlisted, 'config', '--file', '.gitmodules', '--remove-section', 'submodule.one');
  expect(await workspace.worktrees.leave('a', cwd)).toEqual([branch('a'), ...files('.gitmodules', 'one', 'one/new')]);
  expect(read(await workspace.worktrees.enter('b', join(cwd, 'two')), 'b')).toBe('old');
});

test('no hook or program that the repository names is run', async () => {
  const cwd = repository({ a: 'old', b: 'old', '.gitattributes': 'b filter=mine' });
  const marker = join(cwd, '../ran');
  const hooks = ['post-checkout', 'pre-commit', 'reference-transaction', 'post-index-change'];
  for (const hook of hooks) {
    write(cwd, { [`.git/hooks/${hook}`]: `#!/bin/sh\ntouch ${marker}` });
    chmodSync(join(cwd, '.git/hooks', hook), 0o755);
  }
  for (const key of ['core.fsmonitor', 'filter.mine.clean', 'filter.mine.smudge', 'gpg.program']) {
    git(cwd, 'config', key, join(cwd, '.git/hooks/pre-commit'));
  }
  for (const key of ['filter.mine.required', 'commit.gpgSign']) git(cwd, 'config', key, 'true');
  write(cwd, { a: 'uncommitted', b: 'uncommitted' });

  const { workspace } = await open(cwd);
  write(await workspace.worktrees.enter('a', cwd), { a: 'new' });
  expect(await workspace.worktrees.leave('a', cwd)).toEqual([branch('a'), ...files('a')]);
  expect(existsSync(marker)).toBe(false);
});

test('a repository with no commit yet will do', async () => {
  const cwd = project({ a: 'new' });
  git(cwd, 'init');
  const { workspace } = await open(cwd);
  expect(read(await workspace.worktrees.enter('a', cwd), 'a')).toBe('new');
});

test("a folder is refused if it is in no repository, is ignored, or points at someone else's", async () => {
  const other = repository({ '.gitignore': 'ignored', 'ignored/a': '' });
  const cwd = project({ 'planted/.git': `gitdir: ${other}/.git` });
  const { workspace } = await open(cwd);
  expect(() => repositoryFor(cwd)).toThrow(expect.objectContaining({ code: 'INVALID_REQUEST' }));
  expect(() => repositoryFor(join(cwd, 'planted'))).toThrow("not that folder's own");
  await expect(workspace.worktrees.enter('a', join(other, 'ignored'))).rejects.toThrow('Git ignores');
});

test("a file that the repository's own filter would encrypt never reaches git in the clear", async () => {
  const cwd = repository({ a: 'old', '.gitattributes': '*.vault filter=my.crypt' });
  for (const key of ['clean', 'smudge']) git(cwd, 'config', `filter.my.crypt.${key}`, 'tr A-Za-z N-ZA-Mn-za-m');
  write(cwd, { 'öld.vault': 'SECRET' });
  git(cwd, 'add', '-A');
  git(cwd, 'commit', '-m', 'Encrypted');
  write(cwd, { 'öld.vault': 'SECRET, changed', 'new.vault': 'SECRET' });

  const { workspace } = await open(cwd);
  const [a, b] = await Promise.all(['a', 'b'].map((id) => workspace.worktrees.enter(id, cwd)));
  write(a, { a: 'new', 'öld.vault': 'FRPERG' });
  expect(await workspace.worktrees.leave('a', cwd)).toEqual([branch('a'), ...files('a')]);
  write(b, { 'more.vault': 'SECRET' });
  await expect(workspace.worktrees.leave('b', cwd)).rejects.toThrow(/still in .*more\.vault.*filter/);
  expect(read(b, 'more.vault')).toBe('SECRET');
  expect(git(cwd, 'cat-file', '--batch-all-objects', '--batch')).not.toContain('SECRET');
});

test('a repository that a command makes in a worktree leaves only its files on the branch', async () => {
  const cwd = repository({ a: 'old' });
  const { workspace, bash } = await open(cwd);
  await bash('git init -q app; echo new > app/main', { cwd: await workspace.worktrees.enter('a', cwd) });
  expect(await workspace.worktrees.leave('a', cwd)).toEqual([branch('a'), ...files('app/main')]);
});

test('ignored files that are too large to go to another machine stay on this one, and are named', async () => {
  const cwd = repository({ '.gitignore': 'out' });
  const { workspace } = await open(cwd);
  const folder = await workspace.worktrees.restore('child', cwd, '');
  write(folder, { 'out/small': 'sent', 'out/large': Buffer.alloc(9 * 2 ** 20), 'out/node_modules/a': 'dropped' });
  const [, sent, kept] = await workspace.worktrees.diff('child', [], true);
  await workspace.worktrees.discard('child', cwd);
  expect(sent.patch.match(/^diff .*/gm)).toEqual(['diff --git a/out/small b/out/small']);
  expect(readdirSync(join(kept.path, '1/out'))).toEqual(['large']);
});
