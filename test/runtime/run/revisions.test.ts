import { describe, expect, it } from 'vitest';
import { inRepository } from '../../support/edits.js';
import { call, collect, never, openRuntime, provider, setUp } from '../../support/runtime.js';
import { git } from '../../support/workspace.js';

/** Each message's first line is the command that it runs, and it answers with what that printed. */
async function scene() {
  const place = await inRepository({ list: 'first\n' }, ({ prompt, results }) =>
    results.length > 0 ? results[0] || 'done' : call('bash', { command: prompt.split('\n')[0] }),
  );
  const { runtime } = place;
  async function finish(tasks, options = {}) {
    const { run } = await runtime.submit(
      tasks.map((task) => ({ isolation: 'worktree', ...task })),
      options,
    );
    return (await collect(runtime.resume(run))).sort((a, b) => a.index - b.index);
  }
  async function revise({ id }, message) {
    const result = await (await runtime.revise(id, message)).result;
    await runtime.idle();
    return result;
  }
  return { ...place, finish, revise, show: (path) => git(place.cwd, 'show', path) };
}

describe('a revised task', () => {
  it('goes on from its branch, with its history and its check, in any process', async () => {
    const { finish, runtime, config, model, show } = await scene();
    const [task] = await finish([{ prompt: 'echo a >> list', check: 'grep -q b list', rounds: 1 }]);
    expect(task.stopReason).toBe('check-failed');
    await runtime.close();
    const other = await openRuntime(config);
    const revise = async (message) => (await other.revise(task.id, message)).result;
    expect(await revise('echo c >> list')).toMatchObject({ stopReason: 'check-failed', turn: 2 });
    expect(await revise('echo b >> list')).toMatchObject({ stopReason: 'completed', check: { passed: true } });
    expect(model.requests.at(-1).firstPrompt).toBe('echo a >> list');
    expect(await other.merge(task.run, { into: 'out' })).toMatchObject([{ status: 'merged' }]);
    expect(show('out:list')).toBe('first\na\nc\nb');
  });

  it('pays for no new mender of another task, which only a merge that is asked for does', async () => {
    const { finish, revise, runtime } = await scene();
    const tasks = ['echo a > list', 'echo b > list'].map((prompt) => ({ prompt }));
    const [first, stuck] = await finish(tasks, { merge: { into: 'out' } });
    const standing = async () => (await runtime.mergeResults(stuck.run))[1];
    const before = await standing();
    expect(before).toMatchObject({ status: 'conflict', mender: expect.any(String) });
    await revise(first, 'echo c > c');
    expect(await standing()).toEqual(before);
    await runtime.merge(stuck.run, { into: 'out' });
    await revise(stuck, 'echo d > list');
    expect(await runtime.listChildren(stuck.id)).toHaveLength(3);
  });

  it('goes on from the target once it is merged, and only the revision is merged then', async () => {
    const { finish, revise, runtime, show, cwd } = await scene();
    const tasks = [{ label: 'one', prompt: 'echo a >> list' }, { prompt: 'echo b > b' }];
    const [task] = await finish(tasks, { merge: { into: 'out' } });
    expect((await revise(task, 'cat list b')).output).toBe('first\na\nb');
    expect((await runtime.mergeResults(task.run)).map(({ status }) => status)).toEqual(['merged', 'merged']);
    await revise(task, 'echo again >> list');
    await revise(task, 'sed -i s/^a$/A/ list');
    expect(git(cwd, 'log', '--reverse', '--format=%s', 'main..out').split('\n').slice(2)).toEqual([
      'one: echo again >> list',
      'one: sed -i s/^a$/A/ list',
    ]);
    expect(await runtime.merge(task.run, { into: 'second', only: ['one'] })).toMatchObject([{ status: 'merged' }]);
    expect([show('out:list'), show('second:list')]).toEqual(Array(2).fill('first\nA\nagain'));
    expect(git(cwd, 'ls-tree', '--name-only', 'second')).toBe('list');
  });

  it.each([
    ['git revert', (cwd) => git(cwd, 'revert', '--no-edit', 'HEAD~')],
    ['hand', (cwd) => [git(cwd, 'rm', 'a'), git(cwd, 'commit', '-m', 'No')]],
  ])('is not merged once its first turn is undone by %s, until that is brought back', async (_, undo) => {
    const { finish, revise, runtime, cwd } = await scene();
    const [task] = await finish([{ prompt: 'echo a > a' }], { merge: { into: 'out' } });
    await revise(task, 'echo b > b');
    const first = git(cwd, 'rev-parse', 'out~');
    const mergeAfter = (work) => {
      git(cwd, 'switch', 'out');
      work(cwd);
      git(cwd, 'switch', 'main');
      return runtime.merge(task.run, { into: 'out' });
    };
    const diagnostic = expect.stringContaining(`git cherry-pick ${first.slice(0, 10)}`);
    expect(await mergeAfter(undo)).toMatchObject([{ status: 'skipped', diagnostic }]);
    expect(await mergeAfter(() => git(cwd, 'cherry-pick', first))).toMatchObject([{ status: 'merged' }]);
    expect(git(cwd, 'rev-list', '--count', 'main..out')).toBe('4');
    await revise(task, 'echo c > c');
    expect(await runtime.mergeResults(task.run)).toMatchObject([{ status: 'merged' }]);
    expect(git(cwd, 'diff', '--name-only', 'main', 'out')).toBe('a\nb\nc');
  });

  it("is not merged if another run's edits for it are on the branch in place of its own", async () => {
    const { finish, revise, runtime, cwd } = await scene();
    const tasks = [{ prompt: 'echo a >> list' }];
    const [first] = await finish(tasks, { name: 'n', merge: { into: 'out' } });
    const [second] = await finish(tasks, { name: 'n', fresh: true });
    await revise(second, 'echo b > b');
    const diagnostic = expect.stringContaining(`ask ${first.id}`);
    expect(await runtime.merge(second.run, { into: 'out' })).toMatchObject([{ status: 'skipped', diagnostic }]);
    expect(git(cwd, 'diff', '--name-only', 'main', 'out')).toBe('list');
  });

  it('stays merged if it takes its own first turn back', async () => {
    const { finish, revise, runtime } = await scene();
    const [task] = await finish([{ prompt: 'echo a > a' }], { merge: { into: 'out' } });
    await revise(task, 'rm a; echo b > b');
    expect(await runtime.merge(task.run, { into: 'out' })).toMatchObject([{ status: 'merged' }]);
  });

  it('has a whole budget again, and brings back what it had blocked', async () => {
    const { runtime } = await setUp(({ prompt }) => (prompt === 'loop' ? call('glob', { pattern: '*' }) : 'ok'));
    const { run } = await runtime.submit([
      { label: 'a', prompt: 'loop', budget: { maxSteps: 2 } },
      { prompt: 'b', after: 'a' },
    ]);
    const [{ id, stopReason }] = await collect(runtime.resume(run));
    await runtime.revise(id, 'Just answer');
    const results = await collect(runtime.results(run, { wait: true }));
    expect([stopReason, ...results.map((each) => each.stopReason)]).toEqual(['max-steps', 'completed', 'completed']);
  });

  it('that was reused is the one that did the work, and its name keeps the new answer', async () => {
    const { runtime } = await setUp(({ prompt }) => `answer to ${prompt}`);
    const again = async () =>
      (await collect(runtime.resume((await runtime.submit([{ prompt: 'one' }], { name: 'job' })).run)))[0];
    const [first, reused] = [await again(), await again()];
    expect(await (await runtime.revise(reused.id, 'two')).result).toMatchObject({ id: first.id, turn: 2 });
    expect(await again()).toMatchObject({ reused: true, output: 'answer to two' });
  });

  it('with bestOf has new candidates, which know what went before', async () => {
    const { finish, revise, model, show } = await scene();
    const [task] = await finish([{ prompt: 'echo a >> list', bestOf: 2 }]);
    expect((await revise(task, 'echo b >> list')).stopReason).toBe('completed');
    expect(model.requests.at(-1)).toMatchObject({ firstPrompt: 'echo a >> list', prompt: 'echo b >> list' });
    expect(show(`offshoot-${task.id}:list`)).toBe('first\na\nb');
  });

  it('is refused while it works, on a provider that has one turn, and once its edits are gone', async () => {
    const { finish, runtime, cwd } = await scene();
    runtime.registerProvider(provider('once', async ({ prompt }) => (prompt === 'hang' ? never : { output: 'ok' })));
    const busy = await runtime.start('once', { prompt: 'hang' });
    await expect(runtime.revise(busy.id, 'more')).rejects.toThrow('has not finished');
    const done = await (await runtime.start('once', { prompt: 'answer' })).result;
    await expect(runtime.revise(done.id, 'more')).rejects.toThrow('another turn');
    const [task] = await finish([{ prompt: 'echo a >> list' }]);
    git(cwd, 'branch', '-D', `offshoot-${task.id}`);
    await expect(runtime.revise(task.id, 'more')).rejects.toThrow('is gone');
  });
});
