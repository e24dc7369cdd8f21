import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scene } from './support.js';

test('one answer goes to a pipe alone, and the text of a failed task does not', async () => {
  const script = `export const meta = { name: 'w', description: 'w' }; return await agent('a');`;
  const { run, flags, cwd } = await scene({ 'one.txt': 'a\n', 'w.js': script }, ({ prompt }) =>
    prompt === 'cut' ? { text: 'Half an', finish: 'length' } : undefined,
  );
  expect(await run(['run', ...flags, '-p', 'a'])).toMatchObject({
    stdout: 'echo a\n',
    stderr: expect.stringContaining('✓ a  completed'),
  });
  expect((await run(['results'])).stdout).toBe('echo a\n');
  expect((await run(['results', '--format', 'text'])).stdout).toContain('✓ a  completed');
  expect((await run(['workflow', 'w.js', ...flags])).stdout).toBe('echo a\n');
  expect((await run(['run', 'one.txt', ...flags])).stdout).toContain('✓ a  completed');

  expect((await run(['run', ...flags, '-p', 'b', '-o', 'b.md'])).stdout).toBe('');
  const cut = await run(['run', ...flags, '-p', 'cut', '-o', 'b.md']);
  expect(cut).toMatchObject({
    status: 1,
    stdout: '',
    stderr: expect.stringMatching(/Half an.*b\.md was not written/s),
  });
  expect(readFileSync(join(cwd, 'b.md'), 'utf8')).toBe('echo b\n');
});

test('--output is refused before any spending, is written only when whole, and reads back for free', async () => {
  const { run, start, flags, model, cwd, asked, release } = await scene({ 't.csv': 'text\n@united\nhold\n- 5\n' });
  const job = (file, output) => ['run', file, ...flags, '-p', '{{text}}', '--name', 'n', '--join', '--output', output];
  const refusals = { 't.csv': 'holds the tasks', 'no/a.csv': 'does not exist', 'a.xls': 'cannot be', 'a.md': 'plain' };
  for (const [output, why] of Object.entries(refusals))
    expect(await run(job('t.csv', output))).toMatchObject({ status: 2, stderr: expect.stringContaining(why) });
  expect(model.requests).toEqual([]);

  const first = start(job('t.csv', 'a.xlsx'));
  await asked('hold');
  first.process.kill('SIGINT');
  expect((await first.done).stderr).toMatch(/a\.xlsx was not written.*resume \w+ --join --output a\.xlsx/s);
  expect(existsSync(join(cwd, 'a.xlsx'))).toBe(false);
  expect((await run(['status'])).stderr).toMatch(/resume \w+ --join --output a\.xlsx/);
  release();
  expect((await run(['resume'])).stderr).toMatch(/writes no file.*results \w+ --join --output a\.xlsx/);
  expect(await run(['resume', '--join', '--output', 'a.xlsx'])).toMatchObject({ status: 0, stdout: '' });
  expect((await run(job('a.xlsx', 'b.csv'))).stderr).toContain('3 reused');
  expect((await run(job('b.csv', 'c.jsonl'))).stderr).toContain('3 reused');
  expect(readFileSync(join(cwd, 'b.csv'), 'utf8').split('\n').slice(0, 2)).toEqual([
    '\ufefftext,output,stopReason,answer.output,answer.stopReason',
    "'@united,echo @united,completed,echo @united,completed",
  ]);
});
