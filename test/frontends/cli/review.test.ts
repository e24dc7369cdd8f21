import { expect, it } from 'vitest';
import { shellModel } from '../../support/edits.js';
import { git } from '../../support/workspace.js';
import { scene } from './support.js';

async function edited(...more: string[]) {
  const tasks = [
    { label: 'a', prompt: 'echo a >> list' },
    { label: 'b, or so', prompt: 'echo b > b' },
    { label: 'idle', prompt: ':' },
  ];
  const place = await scene(
    { list: 'first\n', '~/tasks.jsonl': tasks },
    shellModel(({ prompt }) => prompt),
  );
  const { cwd, home, run, flags } = place;
  git(cwd, 'init', '-b', 'main');
  git(cwd, 'add', '.');
  git(cwd, 'commit', '-m', 'First');
  await run(['run', `${home}/tasks.jsonl`, '--sandbox', 'workspace-write', ...flags, ...more]);
  return place;
}

it('diff prints a patch, and merge takes only what it is told to', async () => {
  const { run, cwd, write } = await edited('--isolation', 'worktree');
  git(cwd, 'apply', '--check', write('~/a.patch', (await run(['diff', 'a'])).stdout));
  expect(await run(['diff', 'idle'])).toMatchObject({ status: 0, stdout: '', stderr: '"idle" changed nothing.\n' });

  const merge = (...words: string[]) => run(['merge', '--into', 'out', '--json', ...words]);
  expect(await merge('--except', 'idel')).toMatchObject({ status: 2, stderr: expect.stringContaining('"idel"') });
  expect(await merge('--except', 'a,idle')).toMatchObject({ status: 0, json: [{ label: 'b, or so' }] });
  expect(git(cwd, 'diff', '--name-only', 'main', 'out')).toBe('b');
  expect(await merge('--only', 'b, or so', '--only', 'a')).toMatchObject({ status: 0, json: [{}, {}] });
  expect(git(cwd, 'diff', '--name-only', 'main', 'out')).toBe('b\nlist');
});

it('revise merges the new edits, and diff then has those of both turns', async () => {
  const { run, cwd } = await edited('--merge', 'out');
  const revised = await run(['revise', 'a', '-', '--json'], { input: 'echo again >> list' });
  expect(revised).toMatchObject({ status: 0, json: [{ turn: 2, status: 'merged' }] });
  expect(git(cwd, 'show', 'out:list')).toBe('first\na\nagain');
  expect((await run(['diff', 'a'])).stdout.match(/^\+\w.*/gm)).toEqual(['+a', '+again']);
});

it.each([
  [0, 'touch second', /✓ second/],
  [1, ':', /✗ second {2}check-failed/],
])('revise shows the tasks that it had blocked, and exits with %i', async (status, prompt, line) => {
  const tasks = [
    { label: 'first', prompt: ':', check: 'test -e first' },
    { label: 'second', prompt, check: 'test -e second', after: ['first'] },
  ];
  const { run, flags } = await scene(
    { 'tasks.jsonl': tasks },
    shellModel(({ prompt }) => prompt.split('\n')[0]),
  );
  await run(['run', 'tasks.jsonl', '--sandbox', 'workspace-write', '--rounds', '1', ...flags]);
  expect(await run(['revise', 'first', 'touch first'])).toMatchObject({ status, stderr: expect.stringMatching(line) });
});

it('a revision that fails does not pass off the merged first turn as left out', async () => {
  const { run, cwd } = await edited('--merge', 'out', '--check', 'test ! -e bad', '--rounds', '1');
  const revised = await run(['revise', 'a', 'touch bad']);
  expect(revised).toMatchObject({ status: 1, stdout: expect.stringMatching(/latest turn ended.*stays on the branch/) });
  expect(git(cwd, 'show', 'out:list')).toBe('first\na');
});
