import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { project } from '../../support/cli.js';
import { startMockModel } from '../../support/mock-model.js';
import { call } from '../../support/runtime.js';
import { eventually, gate, parts, recite } from '../../support/script.js';

const SCRIPT = parts({
  ask: [call('ask_user', { question: 'Which \u001b[2Jcurrency?' }), recite],
  write: [({ prompt }) => call('write_file', { path: prompt.at(-1), content: '\u202e' }), recite],
});

async function setUp(prompts, script = SCRIPT) {
  const model = await startMockModel(script);
  onTestFinished(() => model.close());
  const cli = project({ 'tasks.jsonl': prompts.map((prompt) => ({ prompt })) });
  const flags = ['--ask', '--approve', 'write_file', '--sandbox', 'workspace-write', '--json', '--ordered'];
  const open = (count) =>
    eventually(async () => {
      const { json } = await cli.run(['questions', '--json']);
      expect(json.flatMap(({ children }) => children)).toHaveLength(count);
      return json;
    });
  return { cli, model, open, args: ['run', 'tasks.jsonl', '--base-url', model.url, '--model', 'mock', ...flags] };
}

it('lists what is open, takes answers after the run was killed, and resumes', async () => {
  const { cli, args, open } = await setUp(['ask 1', 'ask 2', 'write a', 'write b']);
  const running = cli.start(args);
  await running.printed(/It waits for: offshoot answer q\w+ --allow/, 'stderr');
  const questions = await open(4);
  running.process.kill('SIGKILL');
  await running.done;

  const listed = (await cli.run(['questions'])).stdout;
  expect(listed).toMatch(/"ask \d" and 1 other ask:\n {2}Which currency\?/);
  expect(listed).toMatch(
    /write_file {2}run \w+ {2}2 calls:\n {2}q\w+ {2}"write \w" {2}{"path":"\w","content":"\\u{202e}"}/,
  );
  expect((await cli.run(['status'])).stdout).toMatch(/2 wait for an answer\n.*2 wait for approval/);
  expect((await cli.run(['list'])).stdout).toContain('awaits approval');

  const idOf = (path) => questions.find((each) => each.arguments?.path === path).id;
  const answered = await cli.run(['answer', idOf(undefined), 'Euros']);
  expect(answered.stderr).toMatch(/Answered q\w+, for 2 children\.\nNo process .* offshoot resume/);
  expect(await cli.run(['answer', idOf('a'), 'yes'])).toMatchObject({ status: 2 });
  expect(await cli.run(['answer', idOf('a'), '--allow'])).toMatchObject({ status: 0 });
  await cli.run(['answer', idOf('b'), '--deny', 'Not b.']);
  const { json } = await cli.run(['resume', '--json', '--ordered']);
  expect(json.map(({ output }) => output)).toEqual([
    'Euros',
    'Euros',
    expect.any(String),
    expect.stringContaining('Not b.'),
  ]);
  expect(['a', 'b'].map((name) => existsSync(join(cli.cwd, name)))).toEqual([true, false]);
  expect((await cli.run(['history', 'write b'])).stdout).toMatch(/waits for approval.*denied: Not b\./s);
});

it('asks at a terminal, where what was typed beforehand answers nothing', async () => {
  const held = gate();
  const { cli, args, model } = await setUp(['write a', 'write b', 'ask 1'], (request) =>
    held.opened.then(() => SCRIPT(request)),
  );
  const running = cli.start([...args, '-j', '1'], { terminal: true, input: null });
  await eventually(() => expect(model.requests).toHaveLength(1));
  running.process.stdin.write('never\n');
  await running.printed('never');
  held.open();
  await running.printed('Allow it?');
  running.process.stdin.write('always\n');
  await running.printed(/currency\?\s+> /);
  running.process.stdin.write('Euros\n');
  const { status, stdout } = await running.done;
  expect([status, stdout.match(/Allow it\?/g).length]).toEqual([0, 1]);
  expect(stdout).toContain('"output":"Euros"');
  expect(['a', 'b'].map((name) => existsSync(join(cli.cwd, name)))).toEqual([true, true]);
});

it('tells a run or one task, and fails when nobody is left to tell', async () => {
  const held = gate();
  const { cli, args, model } = await setUp(['one', 'two'], ({ raw }) =>
    held.opened.then(() => raw.match(/Use [mC]\w+/g)?.join() ?? 'nothing'),
  );
  const running = cli.start([...args, '--name', 'job']);
  await eventually(() => expect(model.requests).toHaveLength(2));
  expect((await cli.run(['tell', 'job', 'Use metric'])).stderr).toBe('Told 2 children. 0 had already ended.\n');
  expect((await cli.run(['tell', 'two', 'Use Celsius', '--json'])).json).toEqual([{ told: 1, ended: 0, missed: 0 }]);
  held.open();
  expect((await running.done).json.map(({ output }) => output)).toEqual(['Use metric', 'Use metric,Use Celsius']);
  expect(await cli.run(['tell', 'job', 'Late'])).toMatchObject({
    status: 1,
    stderr: 'Told 0 children. 2 had already ended.\n',
  });
});
