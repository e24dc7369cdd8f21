import { describe, expect, it } from 'vitest';
import { inRepository } from '../../support/edits.js';
import { call, collect } from '../../support/runtime.js';
import { git, write } from '../../support/workspace.js';

const KEEP_BOTH = "sed -i '/^[<=>]\\{7\\}/d' list";

/** Each task's first line is the command that it runs or the file that it reads, and it answers with what it got. */
function script({ firstPrompt, results }) {
  const [line] = firstPrompt.split('\n');
  if (results.length > 0) return results[0] || 'done';
  if (line.startsWith('read ')) return call('read_file', { path: line.slice(5) });
  return call('bash', { command: line.startsWith('The edits for the task') ? KEEP_BOTH : line });
}

async function scene() {
  const place = await inRepository({ list: 'first\n', other: 'other\n' }, script);
  async function finish(graph, options = {}, more = {}) {
    const tasks = Object.entries(graph).map(([label, [prompt, ...after]]) => ({
      label,
      prompt,
      after,
      isolation: 'worktree',
      ...more,
    }));
    const { run } = await place.runtime.submit(tasks, options);
    const results = await collect(place.runtime.resume(run));
    return { run, ...Object.fromEntries(results.map((result) => [result.label, result])) };
  }
  return { ...place, finish, show: (path) => git(place.cwd, 'show', `out:${path}`) };
}

const statuses = (merges) => merges.map(({ label, status }) => `${label} ${status}`);

const DIAMOND = {
  d: ['cat list b c; echo d >> list', 'b', 'idle'],
  idle: [':', 'c'],
  b: ['sed -i s/^a/A/ list; echo b > b', 'a'],
  c: ['echo c > c', 'a'],
  a: ['echo a >> list'],
};

describe('a worktree after other tasks', () => {
  it('holds all their edits, and each is merged once, in order', async () => {
    const { finish, cwd, show } = await scene();
    write(cwd, { draft: 'mine\n' });
    const { d } = await finish(DIAMOND, { merge: { into: 'out' } });
    expect(d.output).toBe('first\nA\nb\nc');
    expect(d.artifacts.filter(({ type }) => type === 'file')).toEqual([{ type: 'file', path: 'list' }]);
    expect(show('list')).toBe('first\nA\nd');
    expect(git(cwd, 'ls-tree', '--name-only', 'out')).toBe('b\nc\nlist\nother');
    expect(git(cwd, 'rev-list', '--count', 'main..out')).toBe('4');
  });

  it('is given to a task that asked for none', async () => {
    const { runtime } = await scene();
    const { run } = await runtime.submit([
      { label: 'a', prompt: 'echo a > a', isolation: 'worktree' },
      { prompt: 'read a', after: 'a', sandbox: 'read-only' },
    ]);
    expect((await collect(runtime.resume(run)))[1].output).toMatch(/\ba$/);
  });

  it('is not made from edits that conflict', async () => {
    const { finish } = await scene();
    const { c } = await finish({ a: ['echo a >> list'], b: ['echo b >> list'], c: [':', 'a', 'b'] });
    expect(c).toMatchObject({ stopReason: 'error', usage: { steps: 0 } });
    expect(c.diagnostic).toContain('the edits of "b" conflict in list');
  });

  it('is merged only once what it builds on is', async () => {
    const { finish, runtime } = await scene();
    const { run, b } = await finish({ rival: ['echo rival >> list'], a: ['echo a >> list'], b: ['echo b > b', 'a'] });
    const merge = (options) => runtime.merge(run, { into: 'out', ...options });
    expect(await merge({ ids: [b.id] })).toMatchObject([
      { status: 'skipped', diagnostic: 'It builds on "a", which is not merged.' },
    ]);
    expect(statuses(await merge({ fix: false }))).toEqual(['rival merged', 'a conflict', 'b skipped']);
    expect(statuses(await merge({}))).toEqual(['rival merged', 'a merged', 'b merged']);
  });

  it("has a reused task's edits on the user's present files", async () => {
    const { finish, cwd } = await scene();
    const graph = { a: ['read list'], b: ['read other', 'a'] };
    const edits = { ...graph, a: ['echo a >> list'], b: ['read list', 'a'] };
    expect((await finish(edits, { name: 'edits' })).b.output).toContain('a');
    expect((await finish(edits, { name: 'edits' })).b.reused).toBe(true);
    await finish(graph, { name: 'reads' });
    write(cwd, { other: 'changed\n' });
    const { a, b } = await finish(graph, { name: 'reads' });
    expect([a.reused, b.reused, b.output]).toEqual([true, undefined, expect.stringContaining('changed')]);
  });

  it('builds on what an earlier run of its name has merged', async () => {
    const { finish, cwd, show } = await scene();
    const options = { name: 'job', merge: { into: 'out' } };
    await finish({ a: ['echo a >> list'] }, options);
    git(cwd, 'commit', '--allow-empty', '-m', 'Moved on');
    const { a, b } = await finish({ a: ['echo a >> list'], b: ['cat list; echo b >> list', 'a'] }, options);
    expect([a.reused, b.output, show('list')]).toEqual([true, 'first\na', 'first\na\nb']);
  });
});

describe('a base', () => {
  it('is where worktrees and a new target start', async () => {
    const { finish, cwd, show, runtime } = await scene();
    git(cwd, 'switch', '-c', 'release');
    write(cwd, { list: 'released\n' });
    git(cwd, 'commit', '-am', 'Release');
    git(cwd, 'switch', 'main');
    const graph = { a: ['echo a >> list'], b: ['cat list', 'a'] };
    const { b } = await finish(graph, { merge: { into: 'out' } }, { base: 'release', isolation: undefined });
    expect([b.output, show('list')]).toEqual(['released\na', 'released\na']);
    expect(git(cwd, 'rev-parse', 'out^')).toBe(git(cwd, 'rev-parse', 'release'));
    for (const base of ['gone', '--all', 'main:list'])
      expect(() => runtime.plan({ prompt: 'x', base })).toThrow('has no branch, tag or commit');
  });

  it('may be a branch that the same script has merged', async () => {
    const { runtime } = await scene();
    const source = `export const meta = { name: 'w', description: 'w' };
      await merge([await agent.result('echo a > a', { isolation: 'worktree' })], { into: 'feature' });
      return agent('cat a', { base: 'feature' });`;
    expect(await runtime.planWorkflow(source)).toMatchObject({ agents: 2, diagnostic: null });
    expect((await (await runtime.workflow(source)).result).value).toBe('a');
  });
});
