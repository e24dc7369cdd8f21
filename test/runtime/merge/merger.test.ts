import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { fleet } from '../../support/cluster.js';
import { inRepository, shellModel } from '../../support/edits.js';
import { collect, never, openRuntime } from '../../support/runtime.js';
import { eventually } from '../../support/script.js';
import { git, repository, write } from '../../support/workspace.js';

const isMender = ({ firstPrompt }) => firstPrompt.startsWith('The edits for the task');
const KEEP_BOTH = "sed -i '/^[<=>]\\{7\\}/d' list";

/** Each task's prompt is the command that it runs. */
async function scene(commands, { files = {}, mend = () => KEEP_BOTH, before = () => {}, task = {}, ...settings } = {}) {
  const script = shellModel((request) => (isMender(request) ? mend(request) : request.prompt));
  const place = await inRepository({ list: 'first\n', ...files }, script, settings);
  before(place.cwd);
  const tasks = Object.entries(commands).map(([label, prompt]) => ({ label, prompt, isolation: 'worktree', ...task }));
  const results = await collect(place.runtime.fanOut(tasks));
  const merge = async (options = {}) => place.runtime.merge(results[0].run, { into: 'out', ...options });
  const branches = () => git(place.cwd, 'branch', '--format=%(refname:short)').split('\n');
  return { ...place, results, merge, branches, show: (path) => git(place.cwd, 'show', `out:${path}`) };
}

const statuses = (merges) => merges.map(({ label, status }) => `${label} ${status}`);

describe('merging', () => {
  it('makes one commit for each task, oldest first, and is safe to repeat', async () => {
    const { merge, cwd, branches } = await scene({
      a: 'sleep 0.3; echo > x',
      b: 'echo > y',
      same: 'echo > y',
      idle: ':',
    });
    const merges = await merge();
    expect(statuses(merges)).toEqual(['a merged', 'b merged', 'same merged', 'idle skipped']);
    expect(git(cwd, 'log', '--reverse', '--format=%s', 'main..out')).toBe(
      'a: sleep 0.3; echo > x\nb: echo > y\nsame: echo > y',
    );
    expect(branches()).toEqual(['main', 'out']);
    expect(await merge()).toEqual(merges);
    expect(git(cwd, 'worktree', 'list').split('\n')).toHaveLength(1);
  });

  it('says so if it runs one check for each task', async () => {
    const told = [];
    const { runtime } = await inRepository(
      { a: '', b: '' },
      shellModel(({ prompt }) => prompt),
      { notify: (text) => told.push(text) },
    );
    const tasks = ['a', 'b'].map((input) => ({
      prompt: `echo > ${input}`,
      input,
      check: 'ls {}',
      isolation: 'worktree',
    }));
    const [{ run }] = await collect(runtime.fanOut(tasks));
    await runtime.merge(run, { into: 'one', check: 'ls' });
    expect(told).toEqual([]);
    await runtime.merge(run, { into: 'each' });
    expect(told).toEqual([expect.stringMatching(/runs 2 checks.*"ls [ab]".*--check/)]);
  });

  it('splits a batch that fails, and moves the branch only to what passed', async () => {
    const commands = Object.fromEntries(
      Array.from({ length: 16 }, (_, n) => [n, `echo ${n === 5 ? 'bad' : 'ok'} > f${n}`]),
    );
    const { merge, cwd, branches } = await scene(commands, { sandbox: 'full-access' });
    const merges = await merge({ check: `echo >> ${cwd}/../checks; ! grep -s bad f*`, fix: false });
    expect(merges.filter(({ status }) => status !== 'merged')).toMatchObject([{ label: '5', status: 'check-failed' }]);
    expect(branches()).toEqual(['main', merges[5].branch, 'out']);
    expect(readFileSync(`${cwd}/../checks`, 'utf8').length).toBeLessThanOrEqual(10);
    for (const commit of git(cwd, 'reflog', '--format=%H', 'out').split('\n'))
      expect(git(cwd, 'ls-tree', '--name-only', commit)).not.toContain('f5');
  });

  it('has a child mend each conflict, unless told not to', async () => {
    const { merge, show, branches } = await scene({ a: 'echo a >> list', b: 'echo b >> list', c: 'echo c >> list' });
    expect(statuses(await merge({ fix: false }))).toEqual(['a merged', 'b conflict', 'c conflict']);
    expect(statuses(await merge())).toEqual(['a merged', 'b merged', 'c merged']);
    expect(show('list')).toBe('first\na\nb\nc');
    expect(branches()).toEqual(['main', 'out']);
  });

  it.each([
    ['leaves the markers', 'echo >> list'],
    ["drops the task's edits", 'printf "first\\na\\n" > list'],
  ])('lands nothing from a child that %s', async (_, command) => {
    const { merge, show } = await scene({ a: 'echo a >> list', b: 'echo b >> list' }, { mend: () => command });
    expect((await merge())[1]).toMatchObject({ status: 'conflict', branch: expect.any(String) });
    expect(show('list')).toBe('first\na');
  });

  it("has a child mend what fails the tasks' own check only together", async () => {
    const task = { check: 'test $(ls *.part | wc -l) -le 1' };
    const { merge, show } = await scene(
      { a: 'echo a > a.part', b: 'echo b > b.part' },
      { task, mend: () => 'cat b.part >> a.part; rm b.part' },
    );
    expect(await merge()).toMatchObject([{ status: 'merged' }, { status: 'merged', mender: expect.any(String) }]);
    expect(show('a.part')).toBe('a\nb');
  });

  it('lands nothing that breaks the check of a task that has landed', async () => {
    const script = shellModel((request) => (isMender(request) ? 'mv b c' : request.prompt));
    const { runtime, cwd } = await inRepository({ list: '' }, script);
    const [{ run }] = await collect(
      runtime.fanOut([
        { label: 'a', prompt: 'echo > a', isolation: 'worktree', check: 'test -e a -a ! -e b' },
        { label: 'b', prompt: 'echo > b', isolation: 'worktree', check: 'test -e b -o -e c' },
      ]),
    );
    const merge = async (fix) => statuses(await runtime.merge(run, { into: 'out', fix }));
    expect(await merge(false)).toEqual(['a merged', 'b check-failed']);
    expect(await merge(false)).toEqual(['a merged', 'b check-failed']);
    expect(await merge(true)).toEqual(['a merged', 'b merged']);
    expect(git(cwd, 'ls-tree', '--name-only', 'out')).toBe('a\nc\nlist');
  });

  it('pays no child where the target fails by itself, and refuses a check that cannot run', async () => {
    const { merge, model, branches } = await scene({ a: 'echo > x' });
    expect(await merge({ check: 'false' })).toMatchObject([
      { status: 'check-failed', diagnostic: expect.stringContaining('without') },
    ]);
    await expect(merge({ check: 'no-such-program' })).rejects.toThrow('cannot run');
    await expect(merge({ check: './missing.sh' })).rejects.toThrow('cannot run');
    expect(model.requests.filter(isMender)).toEqual([]);
    expect(branches()).not.toContain('out');
  });

  it("keeps a mender to the run's cap", async () => {
    const { merge, runtime, results, model } = await scene({ a: 'echo a >> list', b: 'echo b >> list' });
    const spent = results.reduce((sum, { usage }) => sum + usage.inputTokens + usage.outputTokens, 0);
    await runtime.set(results[0].run, { runBudget: { tokens: spent + 10 } });
    expect((await merge())[1]).toMatchObject({
      status: 'conflict',
      diagnostic: expect.stringContaining('token-budget'),
    });
    expect(model.requests.filter(isMender)).toEqual([]);
  });

  it('goes on with the same mender after a suspension', async () => {
    let answer = never;
    const { merge, runtime, config, results, model, show } = await scene(
      { a: 'echo a >> list', b: 'echo b >> list' },
      { mend: () => answer },
    );
    const cutOff = merge().catch((error) => error);
    await eventually(() => expect(model.requests.filter(isMender)).toHaveLength(1));
    await runtime.suspend({ pause: true });
    expect(await cutOff).toMatchObject({ code: 'DRAINING' });
    answer = KEEP_BOTH;
    const next = await openRuntime(config);
    expect(statuses(await next.merge(undefined, { into: 'out' }))).toEqual(['a merged', 'b merged']);
    expect(await next.listChildren(results[1].id)).toHaveLength(1);
    expect(show('list')).toBe('first\na\nb');
  });

  it("lands a continuable child's later turn on its earlier one", async () => {
    const { merge, runtime, results, show } = await scene({ a: 'echo one > list' }, { task: { continuable: true } });
    await merge();
    await (await runtime.followup(results[0].id, 'echo two > list')).result;
    expect(statuses(await merge({ fix: false }))).toEqual(['a merged']);
    expect(show('list')).toBe('two');
  });

  it('lands and mends the patches of cluster workers', async () => {
    const cwd = repository({ list: 'first\n' });
    const script = shellModel((request) => (isMender(request) ? KEEP_BOTH : request.prompt));
    const { runtime, hire } = await fleet(script, { home: { cwd, sandbox: 'workspace-write' } });
    await hire('w', { cwd: repository({ list: 'first\n' }), sandbox: 'workspace-write' });
    await collect(
      runtime.fanOut(['a', 'b'].map((label) => ({ label, prompt: `echo ${label} >> list`, isolation: 'worktree' }))),
    );
    const merges = await runtime.merge(undefined, { into: 'out' });
    expect(statuses(merges)).toEqual(['a merged', 'b merged']);
    expect(git(cwd, 'show', 'out:list')).toBe('first\na\nb');
    expect((await runtime.merge(undefined, { into: 'out' })).map(({ commit }) => commit)).toEqual(
      merges.map(({ commit }) => commit),
    );
  });
});

describe("the user's own work", () => {
  it('is neither touched nor swept into the branch', async () => {
    const long = 'line\n'.repeat(9);
    const before = (cwd) => {
      write(cwd, { long: `MINE\n${long}`, draft: 'MINE\n', staged: 'MINE' });
      git(cwd, 'add', 'staged');
    };
    const { merge, cwd, show } = await scene(
      { a: 'echo end >> long', b: 'mv draft final; echo b >> final' },
      { files: { long }, before },
    );
    const status = git(cwd, 'status', '-s');
    expect(await merge()).toMatchObject([
      { status: 'merged' },
      { status: 'conflict', diagnostic: expect.stringContaining('uncommitted') },
    ]);
    expect(show('long')).toBe(`${long}end`);
    expect(git(cwd, 'log', '-p', 'out')).not.toContain('MINE');
    expect(git(cwd, 'status', '-s')).toBe(status);
  });

  it('refuses a target that is checked out, or is no name', async () => {
    const { merge, cwd } = await scene({ a: 'echo > x' });
    git(cwd, 'worktree', 'add', '-b', 'other', '../other');
    for (const into of ['main', 'other']) await expect(merge({ into })).rejects.toThrow('is checked out in');
    for (const into of ['a b', '-x', 'HEAD', 'main/x']) await expect(merge({ into })).rejects.toThrow('branch');
  });

  it('keeps a commit that someone puts on the target meanwhile', async () => {
    const { merge, cwd } = await scene({ a: 'echo > x' }, { sandbox: 'full-access' });
    const theirs = git(cwd, 'commit-tree', '-p', 'main', '-m', 'Theirs', 'main^{tree}');
    await merge({ check: `git -C ${cwd} branch out ${theirs} || true` });
    expect(git(cwd, 'rev-parse', 'out^')).toBe(theirs);
  });

  it("runs no merge driver from the repository's config", async () => {
    const { merge, cwd } = await scene(
      { a: 'echo a >> list', b: 'echo b >> list' },
      { files: { '.gitattributes': 'list merge=own' } },
    );
    git(cwd, 'config', 'merge.own.driver', `touch ${cwd}/ran`);
    expect(statuses(await merge())).toEqual(['a merged', 'b merged']);
    expect(git(cwd, 'status', '-s')).toBe('');
  });

  it("lets a model merge into a new branch, and into none of the user's", async () => {
    const { runtime, cwd } = await inRepository(
      { list: '' },
      shellModel(({ prompt }) => prompt),
    );
    git(cwd, 'branch', 'release');
    const client = await runtime.attach();
    await client.call('subagent', {
      description: 'a',
      prompt: 'echo a > list',
      isolation: 'worktree',
      check: 'grep a list',
    });
    expect(await client.call('merge_subagents', { into: 'release' })).toMatchObject({
      isError: true,
      content: expect.stringContaining("user's own"),
    });
    expect(JSON.parse((await client.call('merge_subagents', { into: 'out' })).content)).toMatchObject({ merged: 1 });
    expect(git(cwd, 'show', 'out:list')).toBe('a');
  });
});

describe("a task that changes what defines the merge's check", () => {
  const scripts = (more) => JSON.stringify({ scripts: { test: 'sh t.sh', ...more } });
  const files = { 't.sh': 'test ! -e broken', 'package.json': scripts(), Makefile: 'all:\n\ttest ! -e broken\n' };
  const blanked = `echo '${scripts({ test: 'true' })}' > package.json`;

  it.each([
    ['sh t.sh', 'echo > t.sh', 't.sh'],
    ['npm test', blanked, 'package.json'],
    ['npm test', `${blanked}; echo > t.sh`, 'package.json'],
    ['make', 'echo all: > Makefile', 'Makefile'],
  ])('does not get past %s by: %s', async (check, cheat, path) => {
    const { merge, model } = await scene({ a: `${cheat}; touch broken`, b: 'touch fine' }, { files });
    expect(await merge({ check })).toMatchObject([
      { status: 'check-failed', diagnostic: expect.stringContaining(`defines the check: ${path}`) },
      { status: 'merged' },
    ]);
    expect(model.requests.filter(isMender)).toEqual([]);
  });

  it.each([
    [{ 'test_a.py': '' }, 'echo > pytest.ini', 'check-failed'],
    [{ 'test_a.py': '', 'tox.ini': '[tox]\n' }, 'echo [pytest] >> tox.ini', 'check-failed'],
    [{}, 'touch pytest.ini test_a.py', 'merged'],
  ])("in a project with %j, a runner's settings from `%s` end as %s", async (more, command, status) => {
    const { merge } = await scene({ a: `${command}; touch broken` }, { files: { ...files, ...more } });
    const check = 'test -e pytest.ini || grep -qs pytest tox.ini || test ! -e broken';
    expect(await merge({ check })).toMatchObject([{ status }]);
  });

  it('lets no other task past either', async () => {
    const { merge } = await scene({ a: 'echo > t.sh', b: 'touch broken' }, { files });
    expect(statuses(await merge({ check: 'sh t.sh' }))).toEqual(['a merged', 'b check-failed']);
  });

  it('is merged with that change if the check passes without it too', async () => {
    const { merge, show } = await scene({ a: `echo '${scripts({ lint: 'true' })}' > package.json` }, { files });
    expect(statuses(await merge({ check: 'npm test' }))).toEqual(['a merged']);
    expect(show('package.json')).toContain('lint');
  });

  it.each([
    ['the user freed the file', { check: 'true', protect: '!t.sh' }, 'sh t.sh'],
    ['the file is its row', { input: 't.sh' }, 'sh {}'],
  ])('is merged if %s', async (_, task, check) => {
    const { merge } = await scene({ a: 'echo > t.sh; touch broken' }, { files, task });
    expect(statuses(await merge({ check }))).toEqual(['a merged']);
  });
});

it.each(['task', 'merge'])("a %s's check that writes among the packages gets copies of them", async (whose) => {
  const check = 'echo made > node_modules/dep/notes && grep new a';
  const files = { '.gitignore': 'node_modules', 'node_modules/dep/notes': 'users' };
  const { results, merge, cwd } = await scene(
    { a: 'echo new > a' },
    { files, task: whose === 'task' ? { check, rounds: 1 } : {} },
  );
  expect(results[0].stopReason).toBe('completed');
  expect(statuses(await merge({ check, fix: false }))).toEqual(['a merged']);
  expect(readFileSync(`${cwd}/node_modules/dep/notes`, 'utf8')).toBe('users');
});

it('what a task has left in a cache does not make its merge pass', async () => {
  const plant = 'echo new > a; mkdir target; touch target/CACHEDIR.TAG target/ok ~/kept/ok';
  const task = { check: 'test -e target/ok -o -e ~/kept/ok' };
  const { results, merge } = await scene({ a: plant }, { files: { '.gitignore': 'target' }, cache: ['~/kept'], task });
  expect(results[0].stopReason).toBe('completed');
  expect(statuses(await merge({ fix: false }))).toEqual(['a check-failed']);
});
