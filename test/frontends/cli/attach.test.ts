import { expect, test } from 'vitest';
import { docx, paragraph, xlsx } from '../../support/office.js';
import { endings, scene } from './support.js';

test('documents are attached as text, and one that cannot be read fails alone until it is mended', async () => {
  const files = {
    'a.md': 'Alpha',
    'b.docx': docx(paragraph('Beta')),
    'c.xlsx': xlsx({ S: [['Gamma']] }),
    'd.bin': '\0',
  };
  const { run, flags, write, model } = await scene(files);
  const job = ['run', '-', ...flags, '--attach', '{}', '--prompt', 'Sum up', '--json', '--ordered', '--name', 'n'];
  const input = Object.keys(files).join('\n');
  const first = await run(job, { input });
  expect(endings(first.json)).toEqual(['a.md: completed', 'b.docx: completed', 'c.xlsx: completed', 'd.bin: error']);
  expect(first.json.map(({ output, diagnostic }) => diagnostic ?? output)).toEqual(
    ['name="a.md">\nAlpha', 'Beta', 'Gamma', 'd.bin is not UTF-8 text'].map((text) => expect.stringContaining(text)),
  );
  expect(model.requests).toHaveLength(3);
  expect(first.stderr).toMatch(/Mend the files.*--retry error/);

  expect((await run(['resume', '--retry', 'error'])).status).toBe(1);
  write('d.bin', 'Delta');
  const retried = await run(['resume', '--retry', 'error', '--json', '--ordered']);
  expect(retried).toMatchObject({ status: 0 });
  expect(retried.json[3].output).toBe('echo Sum up\n\n<attachment name="d.bin">\nDelta\n</attachment>');
  write('d.bin', '\0');
  expect((await run(job, { input })).json[3].stopReason).toBe('error');
});

test("a shell's pipe or file is attached to one prompt, and a socket only if that is asked for", async () => {
  const { run, shell, flags, model } = await scene({ 'a.diff': '+one' });
  const job = ['run', ...flags, '-p', 'Review'];
  await shell(`offshoot ${job.join(' ')} < a.diff`).done;
  const slow = shell(`(read line; echo "$line") | offshoot ${job.join(' ')}`, { input: null });
  await slow.printed('Waiting for standard input', 'stderr');
  slow.process.stdin.end('+two\n');
  await slow.done;
  await run([...job, '--attach', '-'], { input: '+three' });
  await run(job, { input: null });
  expect((await shell(`true | offshoot ${job.join(' ')}`).done).stderr).toContain('Standard input is empty');
  const piped = (text) => `<attachment name="standard input">\n${text}\n</attachment>\n\nReview`;
  expect(model.requests.map(({ prompt }) => prompt)).toEqual([
    ...['+one', '+two', '+three'].map(piped),
    'Review',
    'Review',
  ]);
});

test('a flag that is given twice is used twice, or refused', async () => {
  const { run, flags, model } = await scene({ a: '1', b: '2' });
  expect(await run(['run', ...flags, '-p', 'one', '--prompt', 'two'])).toMatchObject({
    status: 2,
    stderr: 'offshoot: --prompt is given twice, and takes one value.\n',
  });
  expect((await run(['--state', 'x', 'list', '--state', 'y'])).stderr).toContain('--state is given twice');
  await run(['run', ...flags, ...flags, '-p', 'go', '--attach', 'a', '--attach', 'b']);
  expect(model.requests[0].prompt).toMatch(/"a".*"b"/s);
  expect((await run(['resume', '--retry', 'error', '--retry', 'timeout'])).stderr).toContain('error or timeout');
});
