import { existsSync, readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { scene } from '../../frontends/cli/support.js';
import { project } from '../../support/cli.js';
import { inRepository, shellModel } from '../../support/edits.js';
import { isAlive } from '../../support/processes.js';
import { call, collect } from '../../support/runtime.js';
import { eventually } from '../../support/script.js';
import { git, write } from '../../support/workspace.js';

const files = { a: 'bad\n', b: 'bad\n', 'test.sh': 'grep good a || { echo "a is $(cat a)"; exit 1; }' };
const submit = async (runtime, tasks) => collect(runtime.resume((await runtime.submit(tasks)).run));

describe('a check that no work could pass refuses the run', () => {
  it.each([
    ['a missing program', 'no-such-program', 'workspace-write'],
    ['one that a script runs', 'bash -c "true && no-such-program"', 'workspace-write'],
    ['one that env looks for', 'env no-such-program', 'workspace-write'],
    ['a file outside the project', '/no/such-program', 'workspace-write'],
    ['a file that the task may not make', './no-such-program', 'read-only'],
  ])('for %s', async (_, check, sandbox) => {
    const { runtime, model, cwd } = await inRepository(files, () => 'ok');
    const tasks = [1, 2].map((n) => ({ prompt: `task ${n}`, check, sandbox, isolation: 'worktree' }));
    await expect(runtime.submit(tasks)).rejects.toMatchObject({
      code: 'INVALID_REQUEST',
      message: expect.stringMatching(/cannot run.*such-program/),
    });
    expect([model.requests, git(cwd, 'worktree', 'list').split('\n').length]).toEqual([[], 1]);
  });

  it('for a path that the sandbox hides, until that is shown', async () => {
    const { run, flags, write, home, model } = await scene({}, () => 'ok');
    write('~/data/a', '');
    const words = ['run', '-p', 'task', '--sandbox', 'workspace-write', '--check', 'cat ~/data/a', ...flags];
    const refused = await run(words);
    expect([refused.status, model.requests]).toEqual([2, []]);
    expect(refused.stderr).toMatch(/cannot run: .*--readable/);
    expect((await run([...words, '--readable', `${home}/data`])).status).toBe(0);
  });

  it('with exit status 2', async () => {
    const place = project({ 'offshoot.json': { models: { default: { baseUrl: 'http://127.0.0.1:9', model: 'm' } } } });
    const args = ['run', '-p', 'x', '--config', 'offshoot.json', '--check', 'true && no-such-program'];
    expect(await place.run(args)).toMatchObject({ status: 2, stderr: expect.stringContaining('cannot run') });
  });

  it('but not for a misspelt command in the script that it tests', async () => {
    const scripts = { 'test.sh': 'bash deploy.sh', 'deploy.sh': 'ehco hello' };
    const { runtime } = await inRepository(
      scripts,
      shellModel(() => 'sed -i s/ehco/echo/ deploy.sh'),
    );
    const results = await submit(runtime, [{ prompt: 'Mend it', check: 'bash test.sh' }]);
    expect(results).toMatchObject([{ stopReason: 'completed' }]);
    await expect(
      runtime.submit([{ prompt: 'x', check: 'sed -i s/echo/ehco/ deploy.sh; bash deploy.sh' }]),
    ).rejects.toThrow('cannot run');
  });

  it.each(['./made.sh', 'bash made.sh'])('but not %s, which a task may make', async (check) => {
    const make = shellModel(() => 'echo true > made.sh; chmod +x made.sh');
    const { runtime } = await inRepository(files, make);
    expect(await submit(runtime, [{ prompt: 'Make it', check }])).toMatchObject([{ stopReason: 'completed' }]);
  });
});

describe('a check that fails at the start', () => {
  it('is tried once, is named once, and every child is told the same of it', async () => {
    const fix = shellModel(() => 'echo good > a');
    const { runtime, model, cwd } = await inRepository(files, fix, { sandbox: 'full-access' });
    const said = [];
    runtime.on('subagent/log', ({ text }) => said.push(text));
    const check = `cat a >> ${cwd}/../seen; bash test.sh`;
    const tasks = [1, 2, 3].map((n) => ({ prompt: `task ${n}`, check, protect: ['b'], isolation: 'worktree' }));
    expect((await submit(runtime, tasks)).map(({ check }) => check.rounds)).toEqual([1, 1, 1]);

    expect(readFileSync(`${cwd}/../seen`, 'utf8')).toBe('bad\ngood\ngood\ngood\n');
    expect(said).toEqual([expect.stringMatching(/already fails.*told how: \S/)]);
    const [system, ...others] = new Set(model.requests.map(({ system }) => system));
    expect(others).toEqual([]);
    for (const part of [
      `$ ${check}`,
      'do not change them: b, test.sh',
      'a is bad',
      `Your folder is ${cwd}.`,
      'beside you',
    ])
      expect(system).toContain(part);
    expect(system).toContain(`Today is ${new Date().getFullYear()}-`);
  });

  it("with a task's own values is told after that task, so that siblings still begin alike", async () => {
    const { runtime, model } = await inRepository(files, () => 'done');
    const task = { check: 'echo wrong in {}; false', rounds: 1, prompt: 'Mend it' };
    await submit(runtime, [
      { ...task, input: 'a' },
      { ...task, input: 'b' },
    ]);
    const prompts = model.requests.map(({ prompt }) => prompt).sort();
    expect(prompts).toEqual(['a', 'b'].map((name) => expect.stringMatching(`^Mend it[^]*printed:\nwrong in ${name}$`)));
    expect(new Set(model.requests.map(({ system }) => system)).size).toBe(1);
  });

  it('stops with its run', async () => {
    const { runtime, cwd } = await inRepository(files, () => 'done', { sandbox: 'full-access' });
    const check = `echo $$ > ${cwd}/../pid; sleep 100`;
    const { run, result } = await runtime.start(undefined, { prompt: 'x', check, isolation: 'worktree' });
    await eventually(() => expect(readFileSync(`${cwd}/../pid`, 'utf8')).toMatch(/\d\n/));
    await runtime.kill(run);
    expect((await result).stopReason).toBe('aborted');
    expect(isAlive(Number(readFileSync(`${cwd}/../pid`, 'utf8')))).toBe(false);
    expect(git(cwd, 'worktree', 'list').split('\n')).toHaveLength(1);
  });
});

it('a check is tried on the files that each task starts from', async () => {
  const edit = shellModel(({ firstPrompt }) => firstPrompt.split('\n')[0]);
  const { runtime, model, cwd } = await inRepository(files, edit);
  git(cwd, 'switch', '-c', 'other');
  write(cwd, { a: 'of the base\n' });
  git(cwd, 'commit', '-am', 'Other');
  git(cwd, 'switch', 'main');
  const task = { check: 'bash test.sh', rounds: 1, isolation: 'worktree' };
  const results = await submit(runtime, [
    { ...task, prompt: ': plain' },
    { ...task, prompt: ': based', base: 'other' },
    { label: 'first', prompt: 'echo of the first > a; echo true > made.sh', isolation: 'worktree' },
    { ...task, prompt: ': later', after: 'first' },
    { prompt: ': reads', after: 'first', check: 'bash made.sh', sandbox: 'read-only' },
  ]);
  const toldTo = (name) => model.requests.find(({ firstPrompt }) => firstPrompt.startsWith(`: ${name}`)).system;
  expect(['plain', 'based', 'later'].map((name) => /a is .*/.exec(toldTo(name))?.[0])).toEqual([
    'a is bad',
    'a is of the base',
    'a is of the first',
  ]);
  expect(results.find(({ index }) => index === 4).stopReason).toBe('completed');
});

it('a trial leaves its caches to the first task and nothing else, in a folder that git ignores', async () => {
  const look = shellModel(() => 'ls -m . mine; cat a');
  const settings = { cache: ['mine', '/no/such-cache'] };
  const { runtime, model, cwd } = await inRepository({ a: 'a', '.gitignore': 'mine\nout\n' }, look, settings);
  await submit(runtime, [
    { prompt: 'x', check: 'mkdir -p mine; touch mine/x out new; echo > a', isolation: 'worktree' },
  ]);
  expect(model.requests.at(-1).results).toEqual(['.:\na, mine\n\nmine:\nx\na']);
  expect([existsSync(`${cwd}/.offshoot/caches`), git(cwd, 'status', '--porcelain')]).toEqual([true, '']);
});

it("a child that only answers is not shown the row's right answer", async () => {
  const { run, model } = await inRepository(files, () => 'Paris', { sandbox: 'read-only' });
  await run({ prompt: 'The capital?', input: { city: 'Paris' }, check: 'grep -qx {{city}}' });
  expect(model.requests[0].system).toContain('$ grep -qx');
  expect(model.requests[0].raw).not.toContain('Paris');
});

it('a fork is told what its parent was', async () => {
  const { run, model } = await inRepository(files, () => 'done');
  const parent = await run({ check: 'true # mark' });
  await run({ parent: parent.id });
  expect(model.requests[1].system).toBe(model.requests[0].system);
});

it("a check's output has no colours, and all of it can be searched when it is cut", async () => {
  const { run, model } = await inRepository(files, ({ prompt, results }) => {
    const path = /All of it is in (\S+),/.exec(prompt)?.[1];
    return path && results.length === 0 ? call('grep', { pattern: '^25000$', path }) : 'done';
  });
  await run({ check: "printf '\\033[31mred\\033[0m\\n'; seq 50000; false", rounds: 2 });
  const { prompt, results } = model.requests.at(-1);
  expect(prompt).toContain('\nred\n1\n');
  expect([prompt.includes('\n25000\n'), results]).toEqual([false, [expect.stringMatching(/:25001:25000$/)]]);
});
