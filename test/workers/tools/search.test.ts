import { execFileSync } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { open, project, repository } from '../../support/workspace.js';

const files = {
  '.gitignore': '\ufeff*.log\r\nbuilt/\r\n',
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
  expect(tool('glob', args).split('\n').join(' ')).toBe(found);
});

test('a subfolder keeps to the ignore files above it', async () => {
  const { tool } = await open(join(repository(files), 'src'));
  expect(tool('glob', { pattern: '*.log' })).toBe('kept.log');
});

test('grep gives the path, number and text of each line', async () => {
  const { tool } = await open(repository(files));
  expect(tool('grep', { pattern: 'alpha' })).toBe('a.ts:2:alpha();\nsrc/[id]/b.ts:1:alpha\nsrc/kept.log:1:alpha');
  expect(tool('grep', { pattern: 'alpha', glob: '*.log' })).toBe('src/kept.log:1:alpha');
  for (const args of [{ pattern: '(?i)ALPHA.*;$' }, { pattern: 'ALPHA', ignore_case: true }]) {
    expect(tool('grep', { ...args, path: 'a.ts' })).toBe('a.ts:1:const Alpha = 1;\na.ts:2:alpha();');
  }
  expect(tool('grep', { pattern: 'omega' })).toBe('No matches.');
  expect(() => tool('grep', { pattern: 'alpha(' })).toThrow('backslash');
});

test('output is bounded, and a match in a long line is shown', async () => {
  const { tool } = await open(
    project({ many: 'hit\n'.repeat(1e5), wide: `${'x'.repeat(1e5)}needle${'x'.repeat(1e5)}` }),
  );
  expect(tool('grep', { pattern: 'hit' })).toMatch(/many:1000:hit\n\[There are more/);
  expect(tool('grep', { pattern: 'needle' })).toMatch(/^wide:1:…x{100}needlex{294}…$/);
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
  expect((await open(cwd)).tool('grep', { pattern: 'hit' })).toBe('a:1:hit\nb:1:hit');
});
