import { expect, it } from 'vitest';
import { loadTasks } from '../../src/index.js';
import { project } from '../support/cli.js';
import { collect, setUp } from '../support/runtime.js';

it('fills templates from rows, for a run', async () => {
  const { runtime } = await setUp(({ prompt }) => prompt);
  const file = project().write('people', 'id;name\n7;Ada\n8;Bo');
  const { run } = await runtime.submit(loadTasks(file, { prompt: 'Greet {{name}}', label: '#{{id}}', format: 'csv' }));
  expect(await collect(runtime.resume(run))).toMatchObject([
    { label: '#7', output: 'Greet Ada', input: { id: '7', name: 'Ada' } },
    { label: '#8', output: 'Greet Bo' },
  ]);
});

it.each([
  ['{"prompt":"b",}', 'INVALID_REQUEST', 'Not valid JSON'],
  ['{"prompt":"b","modle":"c"}', 'INVALID_REQUEST', 'Unknown key "modle"'],
  ['{"prompt":"b","provider":"nobody"}', 'NO_PROVIDER', 'Unknown provider "nobody"'],
])('refuses %s with its file and line', async (line, code, cause) => {
  const { runtime } = await setUp(() => 'ok');
  const file = project().write('t.jsonl', `{"prompt":"a"}\n\n${line}`);
  await expect(runtime.submit(loadTasks(file, { validate: (task) => runtime.plan(task) }))).rejects.toMatchObject({
    code,
    message: expect.stringContaining(`t.jsonl:3: ${cause}`),
  });
});
