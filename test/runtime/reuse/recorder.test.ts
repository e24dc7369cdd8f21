import { chmodSync, existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { Recorder } from '../../../providers/external/recorder.js';
import { inRepository } from '../../support/edits.js';
import { call, collect, never, openRuntime, provider, setUp, temporaryFolder } from '../../support/runtime.js';
import { eventually, gate } from '../../support/script.js';
import { git, write } from '../../support/workspace.js';

const FILES = {
  'a.txt': 'body\n',
  'b.txt': 'body\n',
  'sub/c.txt': 'c',
  'add.sh': 'echo more >> $1',
  '.gitignore': 'local',
};
const bash = (command) => ['bash', { command }];
const EDIT = ['edit_file', { path: 'a.txt', old_string: 'body', new_string: 'head\nbody' }];
const READ = ['read_file', { path: 'a.txt' }];

/** A task that makes these calls. `again` runs it under a name, and says whether it was reused. */
async function named(calls, more = {}, before = () => {}) {
  const script = async ({ step }) => {
    await before(step);
    return step < calls.length ? call(...calls[step]) : 'done';
  };
  const setting = await inRepository(FILES, script);
  const task = { prompt: 'work', ...more, ...(more.cwd && { cwd: join(setting.cwd, more.cwd) }) };
  const again = async (runtime = setting.runtime) => {
    const [result] = await collect(runtime.resume((await runtime.submit([task], { name: 'job' })).run));
    expect(result).toMatchObject({ stopReason: 'completed' });
    return result.reused === true;
  };
  return { ...setting, task, again };
}

describe("a task's own edit", () => {
  test.each([
    ['after a read', [READ, EDIT, READ], {}],
    ["of its row's file", [READ, EDIT], { input: 'a.txt' }],
    ['of what it searched', [['grep', { pattern: 'body' }], EDIT, ['grep', { pattern: 'head' }]], {}],
    [
      'under a check',
      [EDIT, ['write_file', { path: 'sub/new', content: '' }]],
      { check: 'grep head a.txt', protect: 'sub' },
    ],
    ['that its check adds to', [EDIT], { check: 'echo checked >> a.txt' }],
    ['by a command', [bash('cat a.txt'), bash('sed -i s/body/bodybody/ *.txt; echo x >> a.txt'), bash('ls')], {}],
    ["by a script that is given the row's file", [bash('sh add.sh a.txt')], { input: { file: 'a.txt' } }],
    ["that moves the row's file", [bash('mv a.txt a.md')], { input: 'a.txt' }],
    [
      'in a worktree',
      [['write_file', { path: 'a.md', content: '' }], ['glob', { pattern: '*' }], EDIT, READ],
      { isolation: 'worktree' },
    ],
  ])("%s is no reason to do it again, but the user's is", async (_, calls, more) => {
    const { again, cwd } = await named(calls, more);
    expect([await again(), await again(), await again()]).toEqual([false, true, true]);
    write(cwd, { 'a.txt': 'body of mine' });
    expect(await again()).toBe(false);
  });

  test('is none after a suspension either', async () => {
    let holds = true;
    const { runtime, config, task, again, model } = await named(
      [EDIT],
      { check: 'true' },
      (step) => step && holds && never,
    );
    const { run } = await runtime.createRun({ name: 'job' }).start(undefined, task);
    await eventually(() => expect(model.requests).toHaveLength(2));
    await runtime.suspend();
    holds = false;
    const next = await openRuntime(config);
    await collect(next.resume(run));
    expect(await again(next)).toBe(true);
  });

  test('is none for an agent that tells of its calls late', async () => {
    const { runtime, cwd, again } = await named([], { provider: 'agent', check: 'true' });
    const start = async (turn) => {
      const recorder = new Recorder(turn, 'agent');
      const did = (id, name, args) => {
        recorder.call(id, name, args);
        recorder.result(id, 'ok');
      };
      did('1', 'Read', { file_path: `${cwd}/a.txt` });
      write(cwd, { 'a.txt': `${readFileSync(`${cwd}/a.txt`)}+`, 'b.txt': 'new' });
      did('2', 'Edit', { file_path: `${cwd}/a.txt` });
      did('3', 'Bash', { command: "bash -lc 'printf new > b.txt'" });
      return { output: 'done' };
    };
    const plan = () => ({ outside: true });
    runtime.registerProvider(provider('agent', start, { capabilities: { sandbox: true }, plan }));
    expect([await again(), await again()]).toEqual([false, true]);
  });
});

describe.each([
  ['a command', (command) => [[bash(command)], {}]],
  ['a check', (check) => [[], { check }]],
])('a task that ran %s', (_, running) => {
  test('depends on the whole repository, its HEAD and its index', async () => {
    const [calls, more] = running('true');
    const { again, cwd } = await named(calls, { ...more, cwd: 'sub' });
    await again();
    git(cwd, 'update-index', '--really-refresh');
    git(cwd, 'pack-refs', '--all');
    write(cwd, { 'local/other': '' });
    expect(await again()).toBe(true);
    for (const change of [
      () => write(cwd, { 'a.txt': 'new' }),
      () => git(cwd, 'add', 'a.txt'),
      () => git(cwd, 'commit', '-m', 'Second'),
      () => git(cwd, 'switch', '-c', 'other'),
      () => chmodSync(`${cwd}/add.sh`, 0o755),
    ]) {
      change();
      expect(await again(), String(change)).toBe(false);
    }
  });

  test.each(['cat local/x', 'cd local; cat x', 'cat local/*', 'ls local'])(
    'depends on the ignored files of: %s',
    async (line) => {
      const { again, cwd } = await named(...running(`${line}; true`));
      write(cwd, { 'local/other': '' });
      expect([await again(), await again()]).toEqual([false, true]);
      for (const text of ['new', 'changed']) {
        write(cwd, { 'local/x': text });
        expect(await again()).toBe(false);
      }
    },
  );

  test.each(['stays', 'is undone'])('is not reused if a file changed meanwhile, and that %s', async (fate) => {
    // A check is also tried before the task starts, and what changes then is no change under the task.
    const { again, cwd } = await named(...running('cat a.txt; sh wait.sh'), () => write(cwd, { 'local/asked': '' }));
    const wait = '[ -e local/asked ] || exit 0; touch local/began; until [ -e local/goes ]; do sleep 0.02; done';
    write(cwd, { 'local/other': '', 'wait.sh': wait });
    const first = again();
    await eventually(() => expect(existsSync(`${cwd}/local/began`)).toBe(true));
    write(cwd, { 'a.txt': 'mine' });
    if (fate === 'is undone') write(cwd, { 'a.txt': FILES['a.txt'] });
    write(cwd, { 'local/goes': '' });
    expect([await first, await again(), await again()]).toEqual([false, false, true]);
  });
});

test('a command in a worktree depends on the files that the worktree was made from, not on later ones', async () => {
  const held = gate();
  const { again, cwd, model } = await named([bash('cat *')], { isolation: 'worktree' }, () => held.opened);
  const first = again();
  await eventually(() => expect(model.requests).toHaveLength(1));
  write(cwd, { 'sub/c.txt': 'mine' });
  held.open();
  expect([await first, await again(), await again()]).toEqual([false, false, true]);
});

describe("a call of the user's own tool", () => {
  const MODULE = `import { readFileSync, appendFileSync } from 'node:fs';
    const log = new URL('./stock', import.meta.url);
    export default [
      { name: 'stock', description: 'x', parameters: { type: 'object' }, readOnly: true,
        execute: (_, { context }) => context.shop + readFileSync(log, 'utf8') },
      { name: 'order', description: 'x', parameters: { type: 'object' }, execute: () => appendFileSync(log, '-1') },
    ];`;
  async function shop(kind, names, options = {}) {
    const folder = temporaryFolder({ 'tools.mjs': MODULE, stock: '5' });
    const file = join(folder, 'tools.mjs');
    const tools = kind === 'module' ? [file] : (await import(file)).default;
    const { runtime } = await setUp(({ step }) => (names[step] ? call(names[step], {}) : 'done'), {
      tools,
      ...options,
    });
    runtime.on('subagent/question', ({ question }) => runtime.answer(question.id, { allow: true }));
    const again = async () => {
      const { run } = await runtime.submit([{ prompt: 'work', context: { shop: 'north' } }], { name: 'job' });
      const [result] = await collect(runtime.resume(run));
      expect(result).toMatchObject({ stopReason: 'completed' });
      return result.reused === true;
    };
    await again();
    return { folder, again };
  }

  test.each(['module', 'object'])('in a %s is made again, if the task only read', async (kind) => {
    const { folder, again } = await shop(kind, ['stock']);
    expect(await again()).toBe(true);
    write(folder, { stock: '4' });
    expect([await again(), await again()]).toEqual([false, true]);
  });

  test('is no reason to repeat a call that writes', async () => {
    const { folder, again } = await shop('module', ['stock', 'order']);
    expect(await again()).toBe(true);
    expect(readFileSync(join(folder, 'stock'), 'utf8')).toBe('5-1');
  });

  test('is not made again without the approval that it needs', async () => {
    expect(await (await shop('object', ['stock'], { approve: ['stock'] })).again()).toBe(false);
  });
});

test.each(['kill', 'pause'])('an answer is not reused if a %s cut one of its commands off', async (stop) => {
  const { runtime, task, cwd } = await named([bash('touch local; sleep 600')]);
  const { run } = await runtime.submit([task], { name: 'job' });
  const stopped = collect(runtime.resume(run));
  await eventually(() => expect(existsSync(join(cwd, 'local'))).toBe(true));
  rmSync(join(cwd, 'local'));
  await Promise.all([runtime[stop](run), stopped]);
  expect(await collect(runtime.resume(run, { retry: ['aborted'] }))).toMatchObject([{ stopReason: 'completed' }]);
  expect((await runtime.forecast([task], { name: 'job' })).reused).toBe(0);
});
