import { execFileSync } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { open, PRIVATE_KEY, project, repository, write } from '../../support/workspace.js';

const files = {
  '.gitignore': '\ufeff*.log\r\nbuilt/\r\nnode_modules\r\n',
  'a.ts': 'const Alpha = 1;\r\nalpha();\r\n',
  'a.log': 'alpha',
  'built/a.ts': 'alpha',
  'node_modules/dep/a.ts': 'alpha',
  'src/.gitignore': '!kept.log',
  'src/[id]/b.ts': 'alpha',
  'src/kept.log': 'alpha',
  'src/other.log': 'alpha',
  'image.png': Buffer.from('\0alpha'),
};

test.each([
  [{ pattern: '**/*.{ts,log}' }, 'a.ts src/[id]/b.ts src/kept.log'],
  [{ pattern: './*.ts' }, 'a.ts'],
  [{ pattern: 'a.ts' }, 'a.ts'],
  [{ pattern: 'src/[id]/*' }, 'src/[id]/b.ts'],
  [{ pattern: '*.log', path: 'src' }, 'src/kept.log'],
  [{ pattern: 'built/**' }, 'built/a.ts'],
  [{ pattern: 'node_modules/dep/*.ts' }, 'node_modules/dep/a.ts'],
])('glob %j skips what git ignores, unless its folder is named', async (args, found) => {
  const { tool } = await open(repository(files));
  expect((await tool('glob', args)).split('\n').join(' ')).toBe(found);
});

test('a subfolder keeps to the ignore files above it', async () => {
  const { tool } = await open(join(repository(files), 'src'));
  expect(await tool('glob', { pattern: '*.log' })).toBe('kept.log');
});

test('grep gives the path, number and text of each line', async () => {
  const { tool } = await open(repository(files));
  expect(await tool('grep', { pattern: 'alpha' })).toBe('a.ts:2:alpha();\nsrc/[id]/b.ts:1:alpha\nsrc/kept.log:1:alpha');
  expect(await tool('grep', { pattern: 'alpha', glob: '*.log' })).toBe('src/kept.log:1:alpha');
  for (const args of [{ pattern: '(?i)ALPHA.*;$' }, { pattern: 'ALPHA', ignore_case: true }]) {
    expect(await tool('grep', { ...args, path: 'a.ts' })).toBe('a.ts:1:const Alpha = 1;\na.ts:2:alpha();');
  }
  expect(await tool('grep', { pattern: 'omega', path: 'src/[id]' })).toBe('No matches.');
  expect(await tool('grep', { pattern: 'omega' })).toMatch(
    /^No matches.\n.*Ignored.*: a.log, built, node_modules, src.other.log\]\n.*Binary.*image.png/,
  );
  await expect(tool('grep', { pattern: 'alpha(' })).rejects.toThrow('backslash');
});

test('files that git tracks are searched, whatever ignores them', async () => {
  const cwd = repository({ 'build/pack.sh': 'hit', 'a.log': 'hit' });
  write(cwd, { '.gitignore': 'build\n*.log', 'build/out': 'hit', 'b.log': 'hit' });
  expect(await (await open(cwd)).tool('grep', { pattern: 'hit' })).toBe('a.log:1:hit\nbuild/pack.sh:1:hit');
});

const NAMES = ['a.js', 'a.test.ts', 'app/(shop)/[id]/p.ts', 'my docs/n.md'];

test.each([
  ['!*.ts', [0, 3]],
  ['*.js,*.md', [0, 3]],
  ['*.{js,md} !a.*', [3]],
  ['*.{ts}, !*.test.ts', [2]],
  ['app/(shop)/[id]/*.ts', [2]],
  ['./app/', [2]],
  ['my docs/*', [3]],
])('grep takes the glob %s', async (glob, found) => {
  const { tool } = await open(project(Object.fromEntries(NAMES.map((name) => [name, 'hit']))));
  expect((await tool('grep', { pattern: 'hit', glob })).split('\n')).toEqual(found.map((n) => `${NAMES[n]}:1:hit`));
  expect(await tool('grep', { pattern: 'hit', glob: '*.rs' })).toContain('nothing was searched');
  for (const pattern of ['app/(shop)/**', '**/(shop)/*/*.ts', NAMES[2]])
    expect(await tool('glob', { pattern })).toBe(NAMES[2]);
});

test('output is bounded, and a match in a long line is shown', async () => {
  const { tool } = await open(
    project({ many: 'hit\n'.repeat(1e5), wide: `${'x'.repeat(1e5)}needle${'x'.repeat(1e5)}` }),
  );
  expect(await tool('grep', { pattern: 'hit' })).toMatch(/many:1000:hit\n\[There are more/);
  expect(await tool('grep', { pattern: 'needle' })).toMatch(/^wide:1:…x{100}needlex{294}…$/);
});

test('pipes and circles of links do not hold up a search', async () => {
  const cwd = project({ a: 'hit' });
  execFileSync('mkfifo', [join(cwd, 'pipe'), join(cwd, '.gitignore')]);
  for (const [target, name] of [
    ['.', 'self'],
    ['loop', 'loop'],
    ['pipe', 'to-pipe'],
    ['a', 'b'],
  ]) {
    symlinkSync(target, join(cwd, name));
  }
  expect(await (await open(cwd)).tool('grep', { pattern: 'hit' })).toBe('a:1:hit\nb:1:hit');
});

test.each([
  ['charge\\([[:digit:]]+', 'a:1:charge(12);'],
  ['(?<=charge\\()\\d', 'a:1:charge(12);'],
  ['(é)\\1', 'a:2:-éé {'],
  ['é {', 'a:2:-éé {'],
  ['-é', 'a:2:-éé {'],
  ['^$', 'a:3:'],
  ['^last$', 'a:4:last\nb:1:last'],
])('grep takes the pattern %s', async (pattern, found) => {
  const { tool } = await open(project({ a: 'charge(12);\n-éé {\r\n\nlast', b: 'last\n', empty: '' }));
  expect(await tool('grep', { pattern })).toBe(found);
});

test('grep keeps its order, and keeps secrets, over more files than one command takes', async () => {
  const names = Array.from({ length: 1500 }, (_, n) => `${'folder'.repeat(30)}/${1000 + n}`);
  const texts = Object.fromEntries(names.map((name, n) => [name, n % 100 === 0 ? 'miss\nhit' : 'miss']));
  const { tool } = await open(project({ ...texts, '.env': 'hit', notes: `hit\n${PRIVATE_KEY}` }));
  expect((await tool('grep', { pattern: 'hit' })).split('\n')).toEqual(
    names.flatMap((name, n) => (n % 100 === 0 ? `${name}:2:hit` : [])),
  );
  await expect(tool('grep', { pattern: 'hit(' })).rejects.toThrow('unclosed group');
});

test('a search ignores just what git does', async () => {
  const paths = ['a', 'b/a.o', 'b/c/a', 'b/c/ab', 'c/b/a.log', 'c/x y', 'ab/c.o'];
  const cwd = repository(Object.fromEntries(paths.map((path) => [path, ''])));
  execFileSync('git', ['rm', '-rq', '--cached', '.'], { cwd });
  const { tool } = await open(cwd);
  const part = fc.constantFrom('a', 'b', 'c', '*', '*.o', 'a*', '[ab]', 'a?', '*.[lo]*', 'x y', 'x\\ y');
  const rule = fc
    .tuple(
      fc.constantFrom('', '', '/', '!', '**/'),
      fc.array(part, { minLength: 1, maxLength: 2 }),
      fc.constantFrom('', '', '/', '/**'),
    )
    .map(([start, parts, end]) => start + parts.join('/') + end);
  await fc.assert(
    fc.asyncProperty(fc.array(rule, { maxLength: 3 }), async (rules) => {
      write(cwd, { '.gitignore': rules.join('\n') });
      const byGit = execFileSync('git', ['ls-files', '--others', '--exclude-standard'], { cwd, encoding: 'utf8' });
      const found = await tool('glob', { pattern: '**' });
      expect(
        found
          .replace(/\n\[Ignored.*/, '')
          .split('\n')
          .sort(),
      ).toEqual((byGit.trim() || 'No files match.').split('\n').sort());
    }),
    { seed: 1, numRuns: 200 },
  );
});

test('grep shows the lines around matches once, lists only files, and stops at a limit', async () => {
  const { tool } = await open(project({ a: '1\nx\n3\nx\n5\n6\n7\nx\n', b: 'x\n'.repeat(2000), c: 'x', d: 'y' }));
  const grep = async (args) => (await tool('grep', { pattern: 'x', ...args })).split('\n');
  expect((await grep({ path: 'a', context: 1 })).join(' ')).toBe('a-1-1 a:2:x a-3-3 a:4:x a-5-5 a-7-7 a:8:x');
  expect(await grep({ files_only: true })).toEqual(['a', 'b', 'c']);
  expect(await grep({ limit: 2 })).toEqual(['a:2:x', 'a:4:x', expect.stringContaining('more than these 2')]);
});

test('an argument that a tool does not know is an error that lists the known ones', async () => {
  const { tool } = await open(project({ a: 'x' }));
  await expect(tool('grep', { pattern: 'x', '-i': true })).rejects.toThrow(/no argument "-i".*ignore_case/);
});

test.each(['[order-id]', '[...slug]', '[[...all]]'])('a folder called %s is found by that name', async (name) => {
  const { tool } = await open(project({ [`app/${name}/page.ts`]: 'x', 'app/other/page.ts': 'x' }));
  expect(await tool('glob', { pattern: `app/${name}/*` })).toBe(`app/${name}/page.ts`);
  expect(await tool('grep', { pattern: 'x', glob: `app/${name}/*`, files_only: true })).toBe(`app/${name}/page.ts`);
});
