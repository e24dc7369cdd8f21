import { readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { open, PRIVATE_KEY, project } from '../../support/workspace.js';

function withLinks() {
  const cwd = project({ 'in/file': 'plain', '../file': 'SECRET', '../project-two/file': 'SECRET' });
  const links = { up: '..', link: '../file', dangling: '../new', 'in/back': '..' };
  for (const [name, target] of Object.entries(links)) symlinkSync(target, join(cwd, name));
  return cwd;
}

test('a path that leaves the folder by .., an absolute path or a link is denied', async () => {
  const cwd = withLinks();
  const { tool } = await open(cwd);
  for (const path of [
    '../file',
    join(cwd, '../file'),
    '../project-two/file',
    'link',
    'up/file',
    'dangling',
    'up/a/b',
  ]) {
    const calls = {
      read_file: {},
      grep: { pattern: '.' },
      glob: { pattern: '.' },
      write_file: { content: '' },
      edit_file: { old_string: 'S', new_string: '' },
    };
    for (const [name, args] of Object.entries(calls)) {
      await expect(tool(name, { path, ...args }), `${name} ${path}`).rejects.toThrow('outside the working folder');
    }
  }
  for (const pattern of ['../*', `${cwd}/../*`, 'up/*'])
    await expect(tool('glob', { pattern })).rejects.toThrow('outside');
  expect(await tool('glob', { pattern: '{up,in}/*' })).toBe('in/file');
  expect(await tool('grep', { pattern: '.' })).toBe('in/file:1:plain');
  expect(await tool('read_file', { path: '../file' }, { sandbox: 'full-access' })).toBe('1\tSECRET');
});

test('no path at all reads or writes outside', async () => {
  const cwd = withLinks();
  const { tool } = await open(cwd);
  const attempt = (name: string, args) => tool(name, args).catch(String);
  const part = fc.constantFrom('..', '.', 'in', 'back', 'up', 'link', 'dangling', 'file', 'project', 'new');
  // Two levels at most, so that even a failure of the guard stays within the test's own folder.
  const parts = fc
    .array(part, { minLength: 1, maxLength: 5 })
    .filter((all) => all.filter((each) => ['..', 'up'].includes(each)).length < 2);
  await fc.assert(
    fc.asyncProperty(parts, async (all) => {
      const path = all.join('/');
      expect((await attempt('read_file', { path })) + (await attempt('grep', { path, pattern: '.' }))).not.toContain(
        'SECRET',
      );
      await attempt('write_file', { path, content: 'written' });
    }),
    { seed: 1, numRuns: 500 },
  );
  expect(readdirSync(join(cwd, '..')).sort()).toEqual(['file', 'project', 'project-two']);
  expect(readFileSync(join(cwd, '../file'), 'utf8')).toBe('SECRET');
});

const secrets = {
  ...Object.fromEntries(
    [
      '.env',
      '.ENV.local',
      'app/prod.env',
      'id_ed25519',
      'tls.key',
      '.aws/credentials',
      'state/db',
      'a/.offshoot/db',
    ].map((name) => [name, 'SECRET']),
  ),
  'notes.txt': PRIVATE_KEY,
  'service.json': JSON.stringify({ private_key: PRIVATE_KEY }),
  '.npmrc': '//localhost/:_authToken=SECRET',
  '.git/config': 'url = https://me:SECRET@localhost/repo',
};

test.each(['read-only', 'workspace-write', 'full-access'] as const)(
  'secrets and our state are denied by name, link or search under %s',
  async (sandbox) => {
    const cwd = project(secrets);
    symlinkSync('.env', join(cwd, 'innocent'));
    const { tool } = await open(cwd, { sandbox, state: 'state' });
    for (const path of [...Object.keys(secrets), 'innocent']) {
      await expect(tool('read_file', { path }), path).rejects.toThrow('allowRead');
      await expect(tool('grep', { path, pattern: '.' }), path).rejects.toThrow('allowRead');
      await expect(tool('write_file', { path, content: '' }), path).rejects.toThrow('Denied');
    }
    expect(await tool('grep', { pattern: 'SECRET' })).toBe(
      'No matches.\n[Files that may hold secrets were not searched.]',
    );
    expect(await tool('glob', { pattern: '**' })).toBe('.npmrc\nnotes.txt\nservice.json');
    await expect(tool('read_file', { path: 'db' }, { cwd: join(cwd, 'state') })).rejects.toThrow('Denied');
  },
);

test('allowRead opens what it names, and no more', async () => {
  const { tool } = await open(project(secrets), { allowRead: ['*.env', './notes.txt'], state: 'state' });
  expect((await tool('grep', { pattern: 'SECRET' })).match(/^[^:]+/gm)).toEqual(['.env', 'app/prod.env', 'notes.txt']);
});

test.each(['credentials.json', 'app/prod-credentials.yml', 'client_secret_1.apps.json', 'secrets.toml', 'token.json'])(
  '%s is a secret by its name',
  async (path) => {
    await expect((await open(project({ [path]: '{}' }))).tool('read_file', { path })).rejects.toThrow('allowRead');
  },
);

test('files that only look like secrets are read', async () => {
  const names = [
    '.env.example',
    'env.ts',
    'id_rsa.pub',
    '.env/lib/a.py',
    '.npmrc',
    'keys.ts',
    'credentials.ts',
    'credentials.example.json',
  ];
  const cwd = project(Object.fromEntries(names.map((name) => [name, "'-----BEGIN PRIVATE KEY-----'"])));
  expect((await (await open(cwd)).tool('grep', { pattern: 'BEGIN' })).split('\n')).toHaveLength(names.length);
});

test('what git, Offshoot or an agent would obey cannot be written', async () => {
  const cwd = project({ a: '' });
  symlinkSync('.git/hooks', join(cwd, 'hooks'));
  const { tool } = await open(cwd, { tools: ['tools.mjs'], agents: ['team'] });
  const paths = ['.git/hooks/pre-commit', 'hooks/pre-push', 'sub/.GIT/config', '.husky/pre-commit', 'offshoot.yaml'];
  for (const path of [...paths, '.claude/agents/new.md', 'team/new.md', 'tools.mjs', '.offshoot/new']) {
    await expect(tool('write_file', { path, content: '' }), path).rejects.toThrow('Denied');
  }
  await expect(tool('write_file', { path: 'a', content: '' }, { sandbox: 'read-only' })).rejects.toThrow('read-only');
  expect(await tool('write_file', { path: '.gitignore', content: '' })).toContain('Wrote');
});
