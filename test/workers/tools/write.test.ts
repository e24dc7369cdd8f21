import { once } from 'node:events';
import { chmodSync, linkSync, readdirSync, readFileSync, statSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { open, project, write } from '../../support/workspace.js';

test('writes a file with its folders, and reports it', async () => {
  const cwd = project();
  const { tool, changed } = await open(cwd);
  await tool('write_file', { path: join(cwd, 'a/b/c'), content: 'é' });
  expect(readFileSync(join(cwd, 'a/b/c'), 'utf8')).toBe('é');
  expect(changed).toEqual(['a/b/c']);
});

test("keeps a file's mode, and leaves its hard links and stale drafts behind", async () => {
  const cwd = project({ '../store': 'old', '.script.offshoot-draft': '' });
  utimesSync(join(cwd, '.script.offshoot-draft'), 0, 0);
  linkSync(join(cwd, '../store'), join(cwd, 'script'));
  chmodSync(join(cwd, 'script'), 0o750);
  await (await open(cwd)).tool('write_file', { path: 'script', content: 'new' });
  expect(statSync(join(cwd, 'script')).mode & 0o777).toBe(0o750);
  expect(readFileSync(join(cwd, '../store'), 'utf8')).toBe('old');
  expect(readdirSync(cwd)).toEqual(['script']);
});

test('an edit changes no byte around it, and takes its text literally', async () => {
  const cwd = project();
  const { tool } = await open(cwd);
  const bytes = fc.string({ unit: 'binary' }).map((text) => Buffer.from(text.replace(/[\0\n]/g, '')));
  const text = fc.string({ unit: fc.constantFrom('$', '&', '1', '\\', 'é', '🌱', '\n') });
  await fc.assert(
    fc.asyncProperty(bytes, text, bytes, async (before, new_string, after) => {
      write(cwd, { file: Buffer.concat([before, Buffer.from('«old»'), after]) });
      await tool('edit_file', { path: 'file', old_string: '«old»', new_string });
      expect(readFileSync(join(cwd, 'file'))).toEqual(Buffer.concat([before, Buffer.from(new_string), after]));
    }),
    { seed: 1 },
  );
});

test('a file with CRLF is edited by the lines that the model saw, and keeps its endings', async () => {
  const cwd = project({ file: '\ufeffa\r\nb\r\nc\r\n' });
  const { tool } = await open(cwd);
  await tool('edit_file', { path: 'file', old_string: 'a\nb', new_string: 'x\ny' });
  await tool('edit_file', { path: 'file', old_string: 'c', new_string: 'c\nd' });
  expect(readFileSync(join(cwd, 'file'), 'utf8')).toBe('\ufeffx\r\ny\r\nc\r\nd\r\n');
});

test.each([
  ['\ufeffa\r\nb\r\n', 'a\nx\nb\n', '\ufeffa\r\nx\r\nb\r\n'],
  ['a\nb\r\nc\nd\n', 'a\nb\nx\nc\n', 'a\nb\r\nx\nc\n'],
  ['a\n', 'a\r\n', 'a\r\n'],
])('%j keeps its line ends and its mark when it is rewritten', async (file, content, written) => {
  const cwd = project({ file });
  await (await open(cwd)).tool('write_file', { path: 'file', content });
  expect(readFileSync(join(cwd, 'file'), 'utf8')).toBe(written);
});

test.each([
  ['another encoding', Buffer.from('Menü=1\n', 'latin1')],
  ['UTF-16', Buffer.from('\ufeffMenü=1\n', 'utf16le')],
])('a file in %s can be read and searched, and is never changed', async (cause, file) => {
  const cwd = project({ file });
  const { tool } = await open(cwd);
  expect(await tool('read_file', { path: 'file' })).toMatch(/^1\tMenü=1\n\[This file is not UTF-8/);
  expect(await tool('grep', { pattern: 'Menü' })).toBe('file:1:Menü=1');
  await expect(tool('write_file', { path: 'file', content: 'new' })).rejects.toThrow(cause);
  await expect(tool('edit_file', { path: 'file', old_string: '1', new_string: '2' })).rejects.toThrow(cause);
  expect(readFileSync(join(cwd, 'file'))).toEqual(file);
});

test('an edit that is ambiguous or does not match changes nothing, and says what to do', async () => {
  const cwd = project({ file: 'one\n\ttwo\none\n' });
  const { tool, changed } = await open(cwd);
  const edit = (old_string: string, more = {}) =>
    tool('edit_file', { path: 'file', old_string, new_string: '1', ...more });
  await expect(edit('one')).rejects.toThrow('2 times');
  await expect(edit('  two')).rejects.toThrow('line 2');
  await expect(edit('one', { path: 'no/file' })).rejects.toThrow('does not exist');
  expect([changed, readdirSync(cwd)]).toEqual([[], ['file']]);
  await edit('one', { replace_all: true });
  expect(readFileSync(join(cwd, 'file'), 'utf8')).toBe('1\n\ttwo\n1\n');
});

test('children who edit one file at once lose no edit', async () => {
  const cwd = project({ file: 'END' });
  const code = `import(${JSON.stringify(new URL('../../../dist/workers/tools/index.js', import.meta.url))}).then((tools) => {
    const scope = { cwd: ${JSON.stringify(cwd)}, sandbox: 'workspace-write', changed() {} };
    scope.rules = { hidden: [], locked: [], allowRead: [] };
    const edit = { path: 'file', old_string: 'END', new_string: 'xEND' };
    for (let n = 0; n < 200; n++) tools.runFileTool('edit_file', edit, scope);
  })`;
  await Promise.all([1, 2, 3].map(() => once(new Worker(code, { eval: true }), 'exit')));
  expect(readFileSync(join(cwd, 'file'), 'utf8')).toBe(`${'x'.repeat(600)}END`);
});

test('a file is not written back with the mark that stood for its key', async () => {
  const cwd = project({ 'app.ini': 'key = sk-very-secret-value' });
  const { tool } = await open(cwd);
  await expect(tool('write_file', { path: 'app.ini', content: 'key = [redacted]\nmore = 1' })).rejects.toThrow(
    'edit_file',
  );
  expect(readFileSync(join(cwd, 'app.ini'), 'utf8')).toBe('key = sk-very-secret-value');
  expect(await tool('write_file', { path: 'new.md', content: 'It says [redacted].' })).toContain('Wrote');
});

test('an edit that misses shows the nearest text', async () => {
  const near = '\tconst total = price * count;\n\treturn total;';
  const { tool } = await open(project({ file: `const price = 1;\n\n${near}\n}\nreturn;\n` }));
  const edit = { path: 'file', old_string: 'let total = price * amount;\nreturn total;', new_string: '' };
  await expect(tool('edit_file', edit)).rejects.toThrow(`line 3. Copy it exactly:\n${near}`);
});
