import { execFileSync } from 'node:child_process';
import { truncateSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { open, project } from '../../support/workspace.js';

test('numbers lines, whatever their endings and byte-order mark', async () => {
  const { tool } = await open(project({ plain: 'é\n\nb', windows: '\ufeffé\r\n\r\nb\r\n', empty: '' }));
  for (const path of ['plain', 'windows']) expect(await tool('read_file', { path })).toBe('1\té\n2\t\n3\tb');
  expect(await tool('read_file', { path: 'empty' })).toContain('empty');
});

test('a long file is read whole by following its notes', async () => {
  const lines = Array.from({ length: 5000 }, (_, n) => `${n} ${'x'.repeat(n % 90)}`);
  const { tool } = await open(project({ long: lines.join('\n'), wide: 'x'.repeat(1e6) }));
  const seen: string[] = [];
  for (let offset: string | undefined = '1'; offset; ) {
    const page = await tool('read_file', { path: 'long', offset });
    expect(page.length).toBeLessThan(40_100);
    seen.push(...page.split('\n').flatMap((line) => line.split('\t')[1] ?? []));
    offset = /Go on with offset (\d+)/.exec(page)?.[1];
  }
  expect(seen).toEqual(lines);
  expect(await tool('read_file', { path: 'long', offset: 2, limit: 1 })).toMatch(/^2\t1 x\n\[Lines 2-2 of 5000/);
  expect(await tool('read_file', { path: 'wide' })).toMatch(/^1\tx{39998}… \[cut from 1000000/);
});

test.each([
  [{}, '"path" must be given'],
  [{ path: 'missing' }, 'missing does not exist'],
  [{ path: '.' }, 'is a folder'],
  [{ path: 'text/below' }, 'not a folder'],
  [{ path: 'pipe' }, 'not a regular file'],
  [{ path: 'binary' }, 'not UTF-8 text'],
  [{ path: 'huge' }, '64 MB'],
  [{ path: 'a\0b' }, 'not a valid path'],
  [{ path: 'text', offset: 9 }, 'only 1 lines'],
  [{ path: 'text', limit: 'all' }, 'whole number'],
])('says what is wrong with %j', async (args, message) => {
  const cwd = project({ text: 'a', binary: Buffer.from([1, 0]), huge: '' });
  truncateSync(join(cwd, 'huge'), 2 ** 27);
  execFileSync('mkfifo', [join(cwd, 'pipe')]);
  const { tool } = await open(cwd);
  await expect(tool('read_file', args)).rejects.toThrow(message);
});
