import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { docx, paragraph, xlsx } from '../../support/office.js';
import { isReader, marks, marksIn, overflowOf } from '../../support/reducer.js';
import { scene } from './support.js';

const summarise = (request) =>
  overflowOf(request, 3000) ?? `${marksIn(request.prompt).join(' ')}${isReader(request) ? '' : ' word'.repeat(250)}`;

test('documents go in and one report comes out, with a word on the one that failed', async () => {
  const makers = [(text) => text, (text) => docx(paragraph(text)), (text) => xlsx({ S: [[text]] })];
  const files = Object.fromEntries(marks(24).map((mark, n) => [`reports/${100 + n}`, makers[n % 3](mark)]));
  const { shell, run, flags, cwd, model } = await scene({ ...files, 'reports/bad': '\0' }, summarise);
  const job = `ls reports/* | offshoot run - --attach {} --prompt 'Summarise this' --no-tools ${flags.join(' ')}`;
  const { status, stderr } = await shell(`${job} --reduce 'Write one report' --reduce-model big > report.md`).done;
  const report = `${marks(24).join(' ')}\n`;
  expect([status, readFileSync(join(cwd, 'report.md'), 'utf8')]).toEqual([1, report]);
  expect(stderr).toMatch(/✗ reports\/bad.*read 24 answers, by way of notes on \d+ groups\. It lacks 1 task/s);
  expect(stderr).not.toContain('word word');
  expect(model.requests.filter((request) => isReader(request) !== (request.body.model === 'big'))).toEqual([]);

  expect((await run(['results', '--join', '--output', 'rows.csv'])).stdout).toBe(report);
  expect(readFileSync(join(cwd, 'rows.csv'), 'utf8').trim().split('\n')).toHaveLength(26);
  expect((await run(['results', '--json'])).json.at(-1)).toMatchObject({ reduced: { answers: 24, failed: 1 } });
});

test('the cap that a summary suggests is enough for the rest and the reduce', async () => {
  const { run, flags } = await scene({ 't.txt': marks(40).join('\n') }, summarise);
  const { stderr } = await run(['run', 't.txt', ...flags, '--no-tools', '--reduce', 'Sum up', '--run-tokens', '4000']);
  const [, command, cap] = /With a cap that fits: +offshoot (.*--run-tokens (\d+))/.exec(stderr);
  const { status, stdout } = await run(command.split(' '));
  expect([status, stdout]).toEqual([0, `${marks(40).join(' ')}\n`]);
  const [{ usage }] = (await run(['status', '--json'])).json;
  expect(Number(cap)).toBeLessThan(2 * (usage.inputTokens + usage.outputTokens));
});

test('a dry run shows the prompt that the model then gets, and names those that cannot fit', async () => {
  const rows = [...marks(50), `long ${'word '.repeat(4000)}`];
  const { run, write, model } = await scene({ 't.txt': rows.join('\n'), 'AGENTS.md': 'Be brief.', 'a.txt': 'Shared' });
  write('c.json', { models: { default: { model: 'mock', baseUrl: model.url, contextWindow: 4000 } } });
  const job = ['run', 't.txt', '--config', 'c.json', '-p', 'Do {}', '--attach', 'a.txt'];
  const { stdout, stderr } = await run([...job, '--dry-run']);
  expect(stderr).toMatch(/1 prompt cannot fit the model's context:\n {2}long word.*: about [\d.]+k tokens, of 4.0k/);
  expect(stdout).toMatch(/\n#0 and 50 more +→ spawn \(mock\).*\n$/);
  await run([...job, '--limit', '1']);
  const [{ system, prompt, tools }] = model.requests;
  for (const sent of [`\n${system}\n`, `\n${prompt}\n`, tools.join(', '), 'Be brief.']) expect(stdout).toContain(sent);
});
