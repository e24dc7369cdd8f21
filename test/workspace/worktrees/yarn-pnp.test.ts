import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { open, repository, write } from '../../support/workspace.js';

const pnp = (...locations: string[]) => locations.map((path) => `"packageLocation": "${path}/",\\\n`).join('');
const OWN = ['.', './core', './.yarn/unplugged/a', './.yarn/__virtual__/core-virtual-1/1/core'];

test("paths to the user's cache lead there from wherever commands see the worktree", async () => {
  const cwd = repository({ '.gitignore': '.pnp.*' });
  const users = pnp(...OWN, '../cache/a.zip/a', './.yarn/__virtual__/b-virtual-1/2/cache/b.zip/b');
  write(cwd, { '.pnp.cjs': users });
  const { worktrees } = (await open(cwd, { sandbox: 'full-access' })).workspace;
  expect(readFileSync(`${await worktrees.enter('a', cwd)}/.pnp.cjs`, 'utf8')).toBe(
    pnp(...OWN, '../../../../cache/a.zip/a', './.yarn/__virtual__/b-virtual-1/5/cache/b.zip/b'),
  );
  const confined = await worktrees.enter('b', cwd, { sandbox: 'workspace-write' });
  expect(readFileSync(`${confined}/.pnp.cjs`, 'utf8')).toBe(users);
});
