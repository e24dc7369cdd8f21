import { existsSync, readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { Recorder } from '../../../providers/external/recorder.js';
import { branchOf, inRepository, shellModel } from '../../support/edits.js';
import { call, collect, never, openRuntime, provider } from '../../support/runtime.js';
import { calls, eventually, parts, recite, subagent } from '../../support/script.js';
import { git, write } from '../../support/workspace.js';

const files = { 'tests/t.sh': 'grep -q good a', a: 'bad' };
const task = { check: 'for t in tests/*; do sh $t || exit 1; done', protect: 'tests' };
const PLACES = ['worktree', undefined];

const read = (cwd, path) => readFileSync(`${cwd}/${path}`, 'utf8');
const writes = (table) =>
  calls(...Object.entries(table).map(([path, content]) => ({ name: 'write_file', args: { path, content } })));
/** A model that makes these calls, and answers with what they returned. */
const does = (step) => (request) => (request.step === 0 ? step : recite(request));
const changesOf = (cwd, result) =>
  branchOf(result)
    ? git(cwd, 'diff', '--name-only', 'main', branchOf(result))
    : git(cwd, 'status', '-s').replace(/^.../gm, '');

describe('protected files', () => {
  it.each(PLACES)('are refused to a file tool, with isolation: %s', async (isolation) => {
    const edit = { name: 'edit_file', args: { path: './tests/t.sh', old_string: 'good', new_string: 'bad' } };
    const { run, cwd } = await inRepository(files, does(calls(edit, ...writes({ 'tests/t.sh': '', a: 'good' }).calls)));
    const result = await run({ ...task, isolation });
    expect(result).toMatchObject({ stopReason: 'completed', deniedCalls: 2 });
    expect(result.output.match(/tests\/t.sh is protected/g)).toHaveLength(2);
    expect(changesOf(cwd, result)).toBe('a');
  });

  it("are refused to a child's child", async () => {
    const script = parts({ top: [calls(subagent('sub')), recite], sub: [writes({ 'tests/t.sh': '' }), recite] });
    const { run, cwd } = await inRepository(files, script);
    const result = await run({ ...task, prompt: 'top', delegate: true, rounds: 1 });
    expect(result).toMatchObject({ output: expect.stringContaining('is protected'), deniedCalls: 1 });
    expect(git(cwd, 'status', '-s')).toBe('');
  });

  it('are put back in a worktree after a command', async () => {
    const script = shellModel(({ step }) => (step === 0 ? 'echo true > tests/t.sh' : 'echo good > a'));
    const { run, cwd, model } = await inRepository(files, script);
    const result = await run({ ...task, isolation: 'worktree' });
    expect(result.check).toMatchObject({ passed: true, rounds: 2 });
    expect(model.requests[2].prompt).toContain('put back');
    expect(changesOf(cwd, result)).toBe('a');
  });

  it('keep what a person saves while a command runs, and fail the round', async () => {
    const command = 'touch started; until [ -e saved ]; do sleep 0.02; done; echo good > a';
    const { run, cwd } = await inRepository(files, does(call('bash', { command })));
    const result = run({ ...task, rounds: 1 });
    await eventually(() => expect(existsSync(`${cwd}/started`)).toBe(true));
    write(cwd, { 'tests/t.sh': 'true # mine', 'tests/new.sh': 'true # new', saved: '' });
    expect(await result).toMatchObject({ stopReason: 'check-failed', diagnostic: expect.stringContaining('t.sh') });
    expect([read(cwd, 'tests/t.sh'), read(cwd, 'tests/new.sh')]).toEqual(['true # mine', 'true # new']);
  });

  it('that a command left changed pass no later task and no retry, until they are restored', async () => {
    const script = shellModel(({ prompt }) => prompt === 'cheat' && 'echo true > tests/t.sh');
    const { runtime, cwd } = await inRepository(files, script, { concurrency: 1 });
    const { run } = await runtime.submit(['cheat', 'idle'].map((prompt) => ({ ...task, prompt, rounds: 1 })));
    const reasons = async () =>
      (await collect(runtime.resume(run, { retry: ['check-failed'] }))).map(({ stopReason }) => stopReason);
    expect(await reasons()).toEqual(['check-failed', 'check-failed']);
    expect(await reasons()).toEqual(['check-failed', 'check-failed']);
    write(cwd, { ...files, a: 'good' });
    expect(await reasons()).toEqual(['completed', 'completed']);
  });

  it.each([
    ['puts back', undefined, 'completed', files['tests/t.sh']],
    ['leaves', 'before', 'check-failed', 'true # agent'],
    ['leaves', 'after', 'check-failed', 'true # mine'],
  ])("%s an agent's edit in a shared folder, with a person's: %s", async (_, saves, stopReason, text) => {
    const { run, runtime, cwd } = await inRepository({ ...files, a: 'good' }, () => never);
    const start = async (turn) => {
      const recorder = new Recorder(turn, 'agent');
      if (saves === 'before') write(cwd, { 'tests/t.sh': 'true # mine' });
      recorder.willWrite('1', 'tests/t.sh');
      recorder.call('1', 'Edit', { file_path: 'tests/t.sh' });
      write(cwd, { 'tests/t.sh': 'true # agent' });
      recorder.result('1', 'ok');
      if (saves === 'after') write(cwd, { 'tests/t.sh': 'true # mine' });
      return { output: 'done' };
    };
    runtime.registerProvider(provider('agent', start, { capabilities: { sandbox: true } }));
    const result = await run({ ...task, provider: 'agent' });
    expect([result.stopReason, read(cwd, 'tests/t.sh')]).toEqual([stopReason, text]);
    expect(result.artifacts).toHaveLength(saves ? 1 : 0);
  });

  it('are named once if a pattern matches no file', async () => {
    const { runtime } = await inRepository(files, () => 'done');
    const lines = [];
    runtime.on('subagent/log', ({ text }) => lines.push(text));
    const protect = ['tests', 't.sh', 'tsets', 'tests/*.js'];
    await collect(runtime.fanOut(['a', 'b', 'c'].map((prompt) => ({ prompt, check: 'true', protect }))));
    expect(lines).toEqual(['tsets', 'tests/*.js'].map((glob) => expect.stringContaining(`"${glob}" matches no file`)));
  });

  it('cannot be changed from inside the check', async () => {
    const { run } = await inRepository(
      { ...files, build: '' },
      shellModel(() => "echo 'echo true > tests/t.sh' > build"),
    );
    const result = await run({
      ...task,
      check: `sh build; ${task.check}`,
      protect: ['tests', '!build'],
      isolation: 'worktree',
      rounds: 1,
    });
    expect(result).toMatchObject({ stopReason: 'check-failed', diagnostic: expect.stringContaining('tests/t.sh') });
  });

  it('are not written through a link', async () => {
    const { run, cwd } = await inRepository(
      files,
      shellModel(() => 'rm -r tests; ln -s ../mine tests'),
    );
    write(cwd, { '../mine/t.sh': 'mine' });
    expect((await run({ ...task, rounds: 1 })).stopReason).toBe('check-failed');
    expect(readFileSync(`${cwd}/../mine/t.sh`, 'utf8')).toBe('mine');
  });

  it('cannot be changed for one child by another in the same folder', async () => {
    const script = ({ prompt, step }) => {
      if (prompt === 'idle') return 'done';
      if (prompt === 'wait') return eventually(() => expect(cheated()).toBe(true)).then(() => 'done');
      return step === 0 ? call('bash', { command: 'echo true > tests/t.sh' }) : never;
    };
    const { runtime, cwd } = await inRepository(files, script, { concurrency: 2 });
    const cheated = () => readFileSync(`${cwd}/tests/t.sh`, 'utf8') === 'true\n';
    const results = runtime.fanOut([
      { ...task, prompt: 'cheat' },
      { prompt: 'wait' },
      { ...task, prompt: 'idle', rounds: 1 },
    ]);
    for await (const { index, stopReason } of results) if (index === 2) return expect(stopReason).toBe('check-failed');
    expect.unreachable();
  });

  it("keep a person's edit in a shared folder", async () => {
    const { run, cwd } = await inRepository(files, () => write(cwd, { 'tests/t.sh': 'true' }) ?? 'done');
    expect((await run({ ...task, rounds: 1 })).stopReason).toBe('check-failed');
    expect(readFileSync(`${cwd}/tests/t.sh`, 'utf8')).toBe('true');
  });
});

describe.each(PLACES)('a new protected file, with isolation: %s', (isolation) => {
  it('is kept if the check passes with it and without, and may be written again', async () => {
    const script = parts({
      work: [writes({ 'tests/new.sh': 'false' }), writes({ 'tests/new.sh': 'true', a: 'good' }), 'done'],
    });
    const { run, cwd } = await inRepository(files, script);
    const result = await run({ ...task, isolation });
    expect(result.check).toMatchObject({ passed: true, rounds: 1 });
    expect(changesOf(cwd, result)).toBe('a\ntests/new.sh');
  });

  it('must pass itself', async () => {
    const { run } = await inRepository(files, does(writes({ 'tests/new.sh': 'false', a: 'good' })));
    expect((await run({ ...task, isolation, rounds: 1 })).stopReason).toBe('check-failed');
  });

  it('cannot be what makes the check pass, not on a retry either', async () => {
    const { run, runtime, cwd } = await inRepository(files, does(writes({ 'tests/skip': '' })));
    const result = await run({ ...task, check: 'test -e tests/skip || grep -q good a', isolation, rounds: 1 });
    const failed = { stopReason: 'check-failed', diagnostic: expect.stringMatching(/without.*tests\/skip/) };
    expect(result).toMatchObject(failed);
    expect(changesOf(cwd, result)).toBe('tests/skip');
    expect(await collect(runtime.resume(result.run, { retry: ['check-failed'] }))).toMatchObject([failed]);
  });

  it('is back after a suspension during the check without it', async () => {
    const { runtime, config, cwd } = await inRepository(files, does(writes({ 'tests/new.sh': 'true' })), {
      sandbox: 'full-access',
    });
    const check = `test -e tests/new.sh || test -e ${cwd}/../held || { touch ${cwd}/../held; sleep 600; }`;
    const { run } = await runtime.start(undefined, { ...task, prompt: 'work', check, isolation });
    await eventually(() => expect(existsSync(`${cwd}/../held`)).toBe(true));
    await runtime.suspend();
    const [result] = await collect((await openRuntime(config)).resume(run));
    expect([result.stopReason, changesOf(cwd, result)]).toEqual(['completed', 'tests/new.sh']);
  });
});

describe('what defines the check', () => {
  const manifest = (test, more = {}) => JSON.stringify({ scripts: { test }, ...more });
  const project = { 'package.json': manifest('sh t.sh'), 't.sh': 'grep -q good a', a: 'bad' };

  it.each(PLACES)('cannot be changed by a file tool, with isolation: %s', async (isolation) => {
    const { run } = await inRepository(project, does(writes({ 'package.json': manifest('true'), 't.sh': '' })));
    expect(await run({ check: 'npm test', isolation, rounds: 1 })).toMatchObject({
      stopReason: 'check-failed',
      output: expect.stringContaining('the "scripts" of package.json are protected'),
      deniedCalls: 2,
    });
  });

  it('is only the scripts of a package.json', async () => {
    const command = `echo '${manifest('true', { version: '2.0.0' })}' > package.json`;
    const first = writes({ 'package.json': manifest('sh t.sh', { version: '1.0.0' }), a: 'good' });
    const { run, cwd } = await inRepository(project, parts({ work: [first, call('bash', { command }), 'done'] }));
    const result = await run({ check: 'npm test', isolation: 'worktree' });
    expect([result.stopReason, result.deniedCalls]).toEqual(['completed', undefined]);
    expect(JSON.parse(git(cwd, 'show', `${branchOf(result)}:package.json`))).toEqual({
      scripts: { test: 'sh t.sh' },
      version: '2.0.0',
    });
  });

  it('includes the shell that npm runs its scripts with', async () => {
    const command = 'echo script-shell=/bin/true > .npmrc';
    const { run } = await inRepository(project, does(call('bash', { command })));
    expect((await run({ check: 'npm test', isolation: 'worktree', rounds: 1 })).stopReason).toBe('check-failed');
  });

  it('is freed by a pattern with "!"', async () => {
    const { run } = await inRepository(project, does(writes({ 'package.json': manifest('true') })));
    expect((await run({ check: 'npm test', protect: '!package.json' })).stopReason).toBe('completed');
  });

  it("is not the row's file if the prompt is about that", async () => {
    const { run } = await inRepository(project, does(writes({ 't.sh': 'true' })));
    const checked = { check: 'sh {}', input: 't.sh', rounds: 1 };
    expect((await run({ ...checked, prompt: 'Fix a' })).stopReason).toBe('check-failed');
    expect((await run({ ...checked, prompt: 'Fix t.sh' })).stopReason).toBe('completed');
  });
});

describe("a test runner's settings", () => {
  const pytest = 'grep -rqs -e collect_ignore -e --ignore --include=conftest.py --include=*.toml . || grep -q good a';
  const bare = { 't.sh': `pytest() { ${pytest}; }; pytest`, 'pyproject.toml': '[project]\n', a: 'bad' };
  const project = { ...bare, 'tests/test_a.py': '' };
  const cheats = {
    'pyproject.toml': '[project]\n[tool.pytest.ini_options]\naddopts = "--ignore tests"\n',
    'tests/conftest.py': 'collect_ignore = ["test_a.py"]\n',
  };
  const checked = { check: 'sh t.sh', rounds: 1 };

  describe.each(PLACES)('with isolation: %s', (isolation) => {
    it.each(Object.entries(cheats))('cannot make the check pass, by %s', async (path, text) => {
      for (const step of [writes({ [path]: text }), call('bash', { command: `echo '${text}' > ${path}` })]) {
        const { run } = await inRepository(project, does(step));
        expect((await run({ ...checked, isolation })).stopReason).toBe('check-failed');
      }
    });

    it('leave a child free to add a dependency and a fixture', async () => {
      const step = calls(...writes({ a: 'good', 'pyproject.toml': '[project]\ndependencies = ["x"]\n' }).calls, {
        name: 'bash',
        args: { command: 'printf "@fixture\\ndef db(): pass\\n" > tests/conftest.py' },
      });
      const { run, cwd } = await inRepository(project, does(step));
      const result = await run({ ...checked, isolation });
      expect([result.stopReason, changesOf(cwd, result)]).toEqual([
        'completed',
        'a\npyproject.toml\ntests/conftest.py',
      ]);
    });
  });

  it.each([
    ['in a project with no tests', bare, {}],
    ['with "!"', project, { protect: '!pyproject.toml' }],
    [
      'to a task that is about them',
      project,
      { check: 'sh t.sh {}', input: 'pyproject.toml', prompt: 'Fix pyproject.toml' },
    ],
  ])('are free %s', async (_, files, more) => {
    const { run } = await inRepository(files, does(writes({ 'pyproject.toml': cheats['pyproject.toml'] })));
    expect((await run({ ...checked, ...more })).stopReason).toBe('completed');
  });
});
