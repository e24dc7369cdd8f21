// Runs the tutorial's and the recipes' commands as they are printed, against a mock of the vendor that they name.
import { execFile } from 'node:child_process';
import { chmodSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { expect, it } from 'vitest';
import { CLI, project } from './support/cli.js';
import { call, setUp } from './support/runtime.js';

/** The shell blocks of a page, or of one of its sections. */
function commandsIn(page, heading) {
  const text = readFileSync(`docs/${page}.md`, 'utf8');
  const section = heading ? text.split(/^## /m).find((each) => each.startsWith(heading)) : text;
  return [...section.matchAll(/^```sh\n(.*?)^```/gms)].map(([, code]) => code).join('');
}

async function terminal(script, files = {}) {
  const { model } = await setUp(script);
  const { cwd, home, write } = project(files);
  const offshoot = write('~/bin/offshoot', `#!/bin/sh\nexec '${process.execPath}' '${CLI}' "$@"\n`);
  chmodSync(offshoot, 0o755);
  write('~/.gitconfig', '[user]\nname = Test\nemail = test@example.com\n');
  const env = {
    HOME: home,
    PATH: [dirname(offshoot), dirname(process.execPath), '/usr/bin:/bin'].join(':'),
    ANTHROPIC_API_KEY: 'dummy-key-for-tests',
    ANTHROPIC_BASE_URL: model.url,
  };
  const type = (commands) => promisify(execFile)('bash', ['-eo', 'pipefail', '-c', commands], { cwd, env });
  return { type, model, write, read: (name) => readFileSync(join(cwd, name), 'utf8') };
}

const jsonLines = (text) => text.trim().split('\n').map(JSON.parse);
const COMMIT = 'git init -q && git add . && git commit -qm first\n';

it('the tutorial', async () => {
  const { type, model, read } = await terminal(({ prompt, results, tools }) => {
    if (results.length === 0) return call('read_file', { path: /\w+\.txt/.exec(prompt)[0] });
    return tools.includes('structured_output') ? call('structured_output', { angry: !/thank/.test(results[0]) }) : 'ok';
  });
  const { stdout } = await type(commandsIn('tutorial'));
  expect(stdout).toMatch(/Not all completed.*two weeks late/s);
  expect(model.requests.filter(({ prompt }) => /^Read \S+ and sum it up$/.test(prompt))).toHaveLength(6);
  const moods = jsonLines(read('moods.jsonl')).map(({ label, structured }) => [label, structured.angry]);
  expect(Object.fromEntries(moods)).toEqual({ 'charged.txt': true, 'happy.txt': false, 'late.txt': true });
});

it('migrating code, in the sandbox', async () => {
  const { type } = await terminal(
    ({ firstPrompt, results, body }) => {
      const name = /src\/\w+/.exec(firstPrompt)[0];
      const isWrong = name === 'src/hard' && body.model.includes('haiku');
      return results.length > 0 ? 'done' : call('write_file', { path: `${name}.ts`, content: isWrong ? 'WRONG' : '' });
    },
    { 'src/easy.js': '', 'src/hard.js': '', 'package.json': { scripts: { test: '! grep -r WRONG src' } } },
  );
  await type(COMMIT + commandsIn('recipes', 'Migrate code'));
  const { stdout } = await type('git diff --name-only HEAD ts-migration; git status --porcelain');
  expect(stdout).toBe('src/easy.ts\nsrc/hard.ts\n');
});

it('labelling a spreadsheet', async () => {
  const rows = Array.from({ length: 12 }, (_, id) => `${id},${id % 2 ? 'late' : 'charged'} ${id}`);
  const { type, model, read } = await terminal(
    ({ prompt }) => call('structured_output', { team: prompt.includes('late') ? 'shipping' : 'billing' }),
    { 'tickets.csv': ['Id,Text', ...rows, ''].join('\n') },
  );
  await type(commandsIn('recipes', 'Label a spreadsheet'));
  expect(read('sorted.csv').trim().split('\n')).toEqual([
    'Id,Text,team,stopReason',
    ...rows.map((row, id) => `${row},${id % 2 ? 'shipping' : 'billing'},completed`),
  ]);
  expect(model.requests).toHaveLength(rows.length);
});

it('reviewing in stages', async () => {
  const { type, read } = await terminal(({ prompt }) =>
    call('structured_output', prompt.startsWith('List') ? { bugs: ['leak', 'typo'] } : { isReal: /leak/.test(prompt) }),
  );
  await type(commandsIn('recipes', 'Review in stages'));
  expect(JSON.parse(read('review.json')).value).toEqual(['leak']);
});

it('choosing a backend', async () => {
  const { type, read } = await terminal(({ prompt, body }) => (body.model.includes('haiku') ? '2' : prompt.at(-1)), {
    'quiz.csv': 'question,answer\nSay 2,2\nSay 3,3\n',
  });
  await type(commandsIn('recipes', 'Choose a backend'));
  expect(JSON.parse(read('quiz.json')).sides.map(({ score }) => score.passRate)).toEqual([0.5, 1]);
});

it('running in CI', async () => {
  const { type, read, write } = await terminal(() => 'Fine.', { 'src/a.js': 'a', 'src/b.js': 'b' });
  await type(COMMIT + commandsIn('recipes', 'Run in CI'));
  write('src/b.js', 'changed');
  await type(commandsIn('recipes', 'Run in CI'));
  const reused = jsonLines(read('review.jsonl')).map((result) => [result.label, result.reused ?? false]);
  expect(Object.fromEntries(reused)).toEqual({ 'src/a.js': true, 'src/b.js': false });
});
