import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { removeOldRuns } from '../../../src/admin/gc.js';
import { inRepository, shellModel } from '../../support/edits.js';
import { collect, never, openRuntime } from '../../support/runtime.js';
import { eventually } from '../../support/script.js';
import { scriptOf } from '../../support/workflow.js';
import { git, write } from '../../support/workspace.js';

const isMender = ({ firstPrompt }) => firstPrompt.startsWith('The edits for the task');
const KEEP_BOTH = "sed -i '/^[<=>]\\{7\\}/d' list";
const KEEP_OTHERS = "sed -i '/^=\\{7\\}/,/^>\\{7\\}/d; /^<\\{7\\}/d' list";
const KEEP_TASK = "sed -i '/^<\\{7\\}/,/^=\\{7\\}/d; /^>\\{7\\}/d' list";
const LONG = Array.from({ length: 20 }, (_, n) => `line ${n}\n`).join('');

/** Each task's prompt is the command that it runs, in which TAKE is a new number each time. */
async function scene({ files = {}, mend = () => KEEP_BOTH } = {}) {
  let takes = 0;
  const script = shellModel((request) =>
    isMender(request) ? mend(request) : request.prompt.replace('TAKE', ++takes).split('#')[0],
  );
  const place = await inRepository({ list: 'first\n', ...files }, script, { sandbox: 'full-access' });
  const { runtime, cwd, model } = place;
  const submit = async (commands, options = {}, task = {}) => {
    const tasks = commands.map((prompt) => ({ prompt, isolation: 'worktree', ...task }));
    return (await runtime.submit(tasks, options)).run;
  };
  const finish = async (commands, options, task) => {
    const run = await submit(commands, options, task);
    const results = await collect(runtime.resume(run));
    return { run, results, merges: await runtime.mergeResults(run) };
  };
  const onBranch = (branch, work) => {
    git(cwd, 'switch', branch);
    work();
    git(cwd, 'switch', 'main');
  };
  return {
    ...place,
    ...{ submit, finish, onBranch },
    commit: (changes) => [write(cwd, changes), git(cwd, 'commit', '-am', 'Mine')],
    show: (path, branch = 'out') => git(cwd, 'show', `${branch}:${path}`),
    menders: () => model.requests.filter((request) => isMender(request) && request.step === 0),
  };
}

const merge = { into: 'out' };
const statuses = (merges) => merges.map(({ status }) => status);

describe("a mender that leaves out one side's change", () => {
  const files = { bin: '\0', lock: 'dep\n', '.gitattributes': 'lock -merge\n', long: LONG };

  it.each([
    ['a binary file', 'printf a >> bin', 'printf b >> bin', ':'],
    ['a file that is never merged', 'echo a >> lock', 'echo b >> lock', ':'],
    ['a link', 'ln -s a link', 'ln -s b link', ':'],
    ['a file that the others deleted', 'rm list', 'echo b >> list', ':'],
    ['a file that the task deleted', 'echo a >> list', 'rm list', ':'],
    ['a deleted file that it deletes too', 'rm list', 'echo b >> list', 'rm list'],
    ['a file beside a folder', 'mkdir x; echo a > x/y', 'echo b > x', ':'],
    ["the task's lines", 'echo a >> list', 'echo b >> list', `${KEEP_OTHERS}; echo merged >> list`],
    ["the others' lines", 'echo a >> list', 'echo b >> list', KEEP_TASK],
    ['a file that had no conflict', 'echo a >> list', 'echo b >> list; echo b > new', `${KEEP_BOTH}; rm new`],
    [
      'one hunk of a file that the others renamed',
      'mv long moved; echo a >> moved',
      'sed -i 1s/line/top/ long; echo b >> long',
      KEEP_OTHERS.replace('list', 'moved'),
    ],
  ])('in %s is told so once, and then the task is a conflict', async (_, a, b, command) => {
    const { finish, menders, cwd } = await scene({ files, mend: () => command });
    const { merges } = await finish([a, b], { merge });
    expect(merges[1]).toMatchObject({ status: 'conflict', diagnostic: expect.stringContaining('left out') });
    expect(git(cwd, 'rev-parse', 'out')).toBe(merges[0].commit);
    expect(git(cwd, 'branch', '--format=%(refname:short)').split('\n')).toEqual(['main', merges[1].branch, 'out']);
    expect(menders().map(({ prompt }) => prompt.includes('An earlier try was refused'))).toEqual([false, true]);
  });

  it.each([
    ['file', 'echo a > new', 'rm new'],
    ['line', 'echo earlier >> long', 'sed -i /earlier/d long'],
  ])('has, if it drops a %s of a task that its own came after', async (_, first, drop) => {
    const { runtime } = await scene({ files, mend: () => `${KEEP_BOTH}; ${drop}` });
    const tasks = [{ prompt: first }, { prompt: 'echo a >> list' }, { prompt: 'echo b >> list #', after: ['0'] }];
    const labelled = tasks.map((task, n) => ({ ...task, label: String(n) }));
    const { run } = await runtime.submit(labelled, { merge });
    await collect(runtime.resume(run));
    expect(await runtime.mergeResults(run)).toMatchObject([
      { status: 'merged' },
      { status: 'merged' },
      { status: 'conflict', diagnostic: expect.stringContaining("left out the others' change") },
    ]);
  });

  it('may do better the second time, and the result names it from then on', async () => {
    const mend = ({ prompt }) => (prompt.includes("left out the task's change to lock") ? 'echo b >> lock' : ':');
    const { finish, runtime, show, menders } = await scene({ files, mend });
    const { run, merges } = await finish(['echo a >> lock', 'echo b >> lock'], { merge });
    expect([show('lock'), merges[1].mender]).toEqual(['dep\na\nb', expect.any(String)]);
    expect(menders()[0].prompt).toMatch(/no markers.*lock.*^\+b$/ms);
    expect(await runtime.merge(run, merge)).toEqual(merges);
  });

  it('has not, if it moves the change to where the others moved the code', async () => {
    const { finish, show } = await scene({ mend: () => 'rm list; echo b >> other' });
    const { merges } = await finish(['rm list; echo moved > other', 'echo b >> list'], { merge });
    expect([statuses(merges), show('other')]).toEqual([['merged', 'merged'], 'moved\nb']);
  });
});

it('a mender is told both tasks, the base version and the check', async () => {
  const { finish, menders } = await scene({ files: { list: 'base line\n' } });
  await finish(['echo one > list', 'echo two > list'], { merge }, { check: 'true # mark' });
  const [{ prompt, system }] = menders();
  expect(prompt).toMatch(
    /one\n\|{7}.*\nbase line\n={7}\ntwo\n.*others were doing:.*echo one > list.*echo two > list$/s,
  );
  expect(system).toContain('true # mark');
});

describe('a merged task', () => {
  it('keeps its own commit for a second branch, until gc', async () => {
    const { finish, runtime, cwd, show } = await scene();
    const { run } = await finish(['echo a >> list', 'echo b >> list'], { merge: { into: 'trial' } });
    git(cwd, 'branch', '-D', 'trial');
    git(cwd, 'gc', '--prune=now');
    const second = { ...merge, ids: [`${run}-1`] };
    expect([statuses(await runtime.merge(run, second)), show('list')]).toEqual([['merged'], 'first\nb']);
    await runtime.close();
    await removeOldRuns(`${cwd}/.offshoot`, { before: Date.now() + 1 });
    expect(git(cwd, 'for-each-ref', '--format=%(refname:short)')).toBe('main\nout');
  });

  it.each([
    ['git revert', (cwd) => git(cwd, 'revert', '--no-edit', 'HEAD')],
    ['hand', (cwd) => [write(cwd, { list: 'first\n' }), git(cwd, 'commit', '-am', 'No')]],
    [
      'hand, with other lines in its place',
      (cwd) => [write(cwd, { list: 'first\nx\n' }), git(cwd, 'commit', '-am', 'No')],
    ],
  ])('that was undone by %s is not merged, until it is brought back', async (_, undo) => {
    const { finish, runtime, cwd, onBranch, model } = await scene();
    const again = () => finish(['echo a >> list'], { name: 'n', merge });
    const { run, merges } = await again();
    onBranch('out', () => undo(cwd));
    const undone = [{ status: 'skipped', diagnostic: expect.stringContaining('has since been undone') }];
    await collect(runtime.resume(run));
    expect(await runtime.mergeResults(run)).toMatchObject(undone);
    expect((await again()).merges).toMatchObject(undone);
    onBranch('out', () => git(cwd, 'cherry-pick', '-X', 'theirs', merges[0].commit));
    expect([statuses((await again()).merges), model.requests.length]).toEqual([['merged'], 2]);
  });

  it('is merged once by two processes at the same time', async () => {
    const { finish, runtime, config, cwd, show } = await scene();
    const commands = ['echo a >> list'];
    const first = await finish(commands, { name: 'n' });
    const other = await openRuntime(config);
    const { run } = await other.submit([{ prompt: commands[0], isolation: 'worktree' }], { name: 'n' });
    await collect(other.resume(run));
    const check = `echo >> ${cwd}/../checks; until [ $(wc -l < ${cwd}/../checks) -ge 2 ]; do sleep 0.05; done`;
    const both = await Promise.all([
      runtime.merge(first.run, { ...merge, check }),
      other.merge(run, { ...merge, check }),
    ]);
    expect([statuses(both.flat()), show('list')]).toEqual([['merged', 'merged'], 'first\na']);
    expect(git(cwd, 'rev-list', '--count', 'main..out')).toBe('1');
  });
});

describe('a named task that is merged', () => {
  const APPEND = ['echo take TAKE >> list'];

  it('is done, whatever else has changed', async () => {
    const { finish, commit, show, model } = await scene({ files: { 'AGENTS.md': 'Be brief.' } });
    await finish(APPEND, { name: 'n', merge }, { input: 'list' });
    commit({ 'AGENTS.md': 'Be kind.', list: 'zero\nfirst\n' });
    const { results, merges } = await finish(APPEND, { name: 'n', merge }, { input: 'list' });
    expect([results[0].reused, statuses(merges), show('list')]).toEqual([true, ['merged'], 'first\ntake 1']);
    expect(model.requests).toHaveLength(2);
  });

  it('is not merged again after a run that did not know of the branch', async () => {
    const { finish, commit, show, runtime } = await scene({ files: { other: '' } });
    await finish(APPEND, { name: 'n', merge });
    commit({ other: 'changed' });
    const [result] = await runtime.merge((await finish(APPEND, { name: 'n' })).run, merge);
    expect(result).toMatchObject({
      status: 'merged',
      diagnostic: expect.stringContaining('An earlier run of this task'),
    });
    expect(show('list')).toBe('first\ntake 1');
  });

  it('starts from the branch once its own prompt has changed', async () => {
    const { finish, show, menders } = await scene();
    await finish(APPEND, { name: 'n', merge });
    await finish(['sed -i s/take/took/ list'], { name: 'n', merge });
    expect([show('list'), menders()]).toEqual(['first\ntook 1', []]);
  });
});

it('a branch that exists only on a remote is built on', async () => {
  const { finish, cwd, commit, onBranch, show } = await scene({ files: { other: '' } });
  git(cwd, 'branch', 'theirs');
  onBranch('theirs', () => commit({ other: 'pushed' }));
  git(cwd, 'update-ref', 'refs/remotes/origin/out', 'theirs');
  await finish(['echo a >> list'], { merge });
  expect([show('other'), show('list')]).toEqual(['pushed', 'first\na']);
});

describe("a run's own merge", () => {
  /** Starts a run whose merge waits in its check, until the file `go` exists. */
  async function merging() {
    const place = await scene();
    const beside = (name) => `${place.cwd}/../${name}`;
    const check = `touch ${beside('checking')}; until [ -e ${beside('go')} ]; do sleep 0.05; done`;
    const run = await place.submit(['echo a >> list'], { merge: { ...merge, check } });
    const results = collect(place.runtime.resume(run));
    await eventually(() => expect(existsSync(beside('checking'))).toBe(true));
    const other = await openRuntime(place.config);
    const state = async () => (await other.status(run)).state;
    expect(await state()).toBe('running');
    return { ...place, run, results, other, state, check, beside, go: () => writeFileSync(beside('go'), '') };
  }

  it('is stopped by kill, for good', async () => {
    const { other, run, results, state, go, cwd } = await merging();
    await other.kill(run);
    go();
    await results;
    await collect(other.resume(run));
    expect([await state(), git(cwd, 'branch', '--list', 'out')]).toEqual(['killed', '']);
  });

  it('that is asked for again after a kill is stopped by pause', async () => {
    const { runtime, other, run, results, state, go, cwd, check, beside } = await merging();
    await other.kill(run);
    await results;
    rmSync(beside('checking'));
    const again = runtime.merge(run, { ...merge, check }).catch(() => 'stopped');
    await eventually(() => expect(existsSync(beside('checking'))).toBe(true));
    await other.pause(run);
    go();
    expect([await again, await state(), git(cwd, 'branch', '--list', 'out')]).toEqual(['stopped', 'killed', '']);
  });

  it('is stopped by pause, and done by whoever resumes the run', async () => {
    const { other, run, results, state, go, cwd, show } = await merging();
    await other.pause(run);
    go();
    await results;
    expect([await state(), git(cwd, 'branch', '--list', 'out')]).toEqual(['suspended', '']);
    await collect(other.resume(run));
    expect([await state(), show('list')]).toEqual(['ended', 'first\na']);
  });

  it('that cannot be done leaves the run suspended, and says why', async () => {
    const { submit, runtime, cwd, show } = await scene();
    const run = await submit(['echo a >> list'], { merge });
    git(cwd, 'switch', '-c', 'out');
    await expect(collect(runtime.resume(run))).rejects.toThrow('is checked out');
    expect((await runtime.status(run)).state).toBe('suspended');
    git(cwd, 'switch', 'main');
    await collect(runtime.resume(run));
    expect(show('list')).toBe('first\na');
  });

  it('follows the retry of one task', async () => {
    const { finish, runtime, show } = await scene();
    const { results } = await finish(['echo a >> list'], { merge }, { budget: { maxSteps: 1 } });
    await runtime.retry(results[0].id, { budget: { maxSteps: 5 } });
    await runtime.idle();
    expect(show('list')).toBe('first\na');
  });

  it('pays for no mender twice when it is carried on or resumed, although the branch has moved', async () => {
    let hangs = true;
    const mend = ({ prompt }) => {
      if (prompt.endsWith('b >> list')) return KEEP_OTHERS;
      return prompt.endsWith('d >> list') && hangs ? never : KEEP_BOTH;
    };
    const { submit, runtime, config, cwd, menders, show } = await scene({ mend });
    const run = await submit(
      [...'abcd'].map((line) => `echo ${line} >> list`),
      { merge },
    );
    const results = collect(runtime.resume(run));
    await eventually(() => expect(menders()).toHaveLength(4));
    await Promise.all([runtime.suspend(), results]);
    git(cwd, 'update-ref', 'refs/heads/out', git(cwd, 'commit-tree', 'out^{tree}', '-p', 'out', '-m', 'Mine'));
    hangs = false;

    const later = await openRuntime(config);
    for (const _ of [1, 2]) {
      await collect(later.resume(run));
      expect(statuses(await later.mergeResults(run))).toEqual(['merged', 'conflict', 'merged', 'merged']);
      expect([menders().length, show('list'), (await later.status(run)).state]).toEqual([5, 'first\na\nc\nd', 'ended']);
    }
    expect(git(cwd, 'branch', '--list', 'offshoot-*').split('\n')).toHaveLength(1);
  });

  it('keeps the mender of a later merge that was cut off, when the run is resumed in between', async () => {
    let mend = () => ':';
    const { finish, runtime, config, menders, show } = await scene({ mend: () => mend() });
    const { run } = await finish(['echo a >> list', 'echo b >> list'], { merge }, { rounds: 1, check: 'true' });
    const before = menders().length;
    mend = () => never;
    const cutOff = runtime.merge(run, merge).catch(() => {});
    await eventually(() => expect(menders()).toHaveLength(before + 1));
    await Promise.all([runtime.suspend(), cutOff]);
    mend = () => KEEP_BOTH;

    const later = await openRuntime(config);
    await collect(later.resume(run));
    await later.idle();
    const paid = menders().length;
    expect(statuses(await later.merge(run, merge))).toEqual(['merged', 'merged']);
    expect([paid, menders().length, show('list')]).toEqual([before + 2, before + 2, 'first\na\nb']);
  });
});

it("a script's merge gives the same value when the script is resumed", async () => {
  const { runtime, config, cwd, menders } = await scene({ mend: () => KEEP_OTHERS });
  const wait = `echo >> ${cwd}/../seen; until [ -e ${cwd}/../go ]; do sleep 0.05; done`;
  const body = `await parallel(['a', 'b'].map((line) => () => agent('echo ' + line + ' >> list', { isolation: 'worktree' })));
    const merged = await merge({ into: 'out' });
    await agent(args + ' #' + JSON.stringify(merged).replaceAll("'", ''));
    return merged.map(({ status }) => status)`;
  const { run } = await runtime.workflow(scriptOf(body), { args: wait });
  await eventually(() => expect(existsSync(`${cwd}/../seen`)).toBe(true));
  await runtime.suspend();
  writeFileSync(`${cwd}/../go`, '');
  const [{ value, agents }] = await collect((await openRuntime(config)).resume(run));
  expect([value, agents.total, menders().length]).toEqual([['merged', 'conflict'], 3, 2]);
  expect(readFileSync(`${cwd}/../seen`, 'utf8')).toBe('\n');
});
