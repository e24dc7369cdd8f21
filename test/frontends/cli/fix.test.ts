import { existsSync, readdirSync } from 'node:fs';
import { expect, it, vi } from 'vitest';
import { shellModel } from '../../support/edits.js';
import { fileIn, LINT } from '../../support/linter.js';
import { git } from '../../support/workspace.js';
import { scene } from './support.js';

/** The child of `a.txt` moves a problem to `c.txt`, and that of `hard.txt` can do nothing. */
async function failing(files = {}) {
  const commands = { 'a.txt': 'echo "# noqa" > a.txt; echo bad > c.txt', 'hard.txt': ':' };
  const place = await scene(
    { ...LINT, 'a.txt': 'bad\n', 'b.txt': 'bad\n', ...files },
    shellModel(({ firstPrompt }) => commands[fileIn(firstPrompt)] ?? `echo good > ${fileIn(firstPrompt)}`),
  );
  git(place.cwd, 'init', '-b', 'main');
  git(place.cwd, 'add', '.');
  git(place.cwd, 'commit', '-m', 'First');
  const fix = (...words: string[]) => place.run(['fix', 'bash lint.sh', '--merge', 'out', ...place.flags, ...words]);
  return { ...place, fix };
}

it('exits with 0 once the command passes, with a line for each task of each pass', async () => {
  const { fix, run, model } = await failing();
  const dry = await fix('--dry-run');
  expect([dry.stdout, dry.stderr, model.requests]).toEqual([
    expect.stringContaining('a.txt:1:bad'),
    expect.stringContaining('2 tasks would run'),
    [],
  ]);
  const { status, json, stderr } = await fix('--json');
  expect([status, ...json.map((each) => `${each.label} ${each.status}`)]).toEqual([
    0,
    'a.txt merged',
    'b.txt merged',
    'c.txt merged',
  ]);
  expect(stderr).toMatch(
    /\n3 tasks in .*\nbash lint.sh passes on out: 2 problems fixed, in 2 passes.\n1 suppression comment added.\nReview it: git log -p HEAD..out\n$/s,
  );
  expect(await run(['resume'])).toMatchObject({ status: 0 });
});

it('exits with 1 and lists what is left, in the background too', async () => {
  const { fix, run } = await failing({ 'a.txt': '', 'hard.txt': 'bad luck\n' });
  expect((await fix('--detach', '--rounds', '1')).status).toBe(0);
  const { status, stderr } = await run(['results', '--wait']);
  expect(status).toBe(1);
  expect(stderr).toMatch(
    /still fails after 2 passes. The last pass made no progress. 1 problem left, of 2 at first:\n {2}hard.txt:1:bad luck\n.*\nSee what went wrong: offshoot history \S+\n$/,
  );
});

it.each([
  ['its first look', ['fix']],
  ["a check's trial", ['run', '-p', 'x', '--sandbox', 'workspace-write', '--merge', 'out', '--check']],
])('leaves no worktree if it is killed in %s, before there is a run for gc to find', async (_, words) => {
  const { cwd, start, flags } = await failing();
  const home = `${cwd}/.offshoot/worktrees`;
  const started = start([...words, 'touch begun; sleep 600', ...flags]);
  const hasBegun = () => readdirSync(home).some((name) => existsSync(`${home}/${name}/begun`));
  await vi.waitFor(() => expect(hasBegun()).toBe(true), 60_000);
  started.process.kill('SIGKILL');
  await vi.waitFor(() => expect(readdirSync(home)).toEqual([]), 60_000);
  expect(git(cwd, 'worktree', 'list').split('\n')).toHaveLength(1);
});

it('says in its help that it writes', async () => {
  const { run } = await scene({});
  expect((await run(['fix', '--help'])).stdout).toMatch(/--sandbox[^(]+\(default:\s+workspace-write\)/);
});
