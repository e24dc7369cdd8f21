import { readdirSync } from 'node:fs';
import { expect, it } from 'vitest';
import { git, PRIVATE_KEY } from '../../support/workspace.js';
import { scene } from './support.js';

async function doctor(command: string | ((url: string) => string), ...flags: string[]) {
  const { cwd, run, model } = await scene({ '.gitignore': 'local\n', 'local/a': '', a: '', '~/data/a': '' });
  git(cwd, 'init');
  const check = typeof command === 'string' ? command : command(model.url);
  const { json, status } = await run(['doctor', '--json', '--check', check, ...flags], {
    env: { A: '1', MODE: 'x', Z: '1' },
  });
  expect(readdirSync(cwd).sort()).toEqual(['.git', '.gitignore', 'a', 'local']);
  expect(git(cwd, 'worktree', 'list').split('\n')).toHaveLength(1);
  return { ...json.find(({ kind }) => kind === 'check'), exit: status };
}

it('passes a command that works in both places', async () => {
  expect(await doctor('cat a')).toMatchObject({ status: 'ok', exit: 0 });
  expect(await doctor('cat ~/data/a', '--readable', '../home/data')).toMatchObject({ status: 'ok', exit: 0 });
});

it.each([
  ['false', /fails for you too/],
  ['cat ~/data/a', /--readable \S+\/home\/data,/],
  ['test -e ~/data/a', /passes without the sandbox/],
  ['test "$MODE"', /toolEnv in the config: MODE\./],
  ['test -e local/a', /lacks these ignored files: local\./],
  [(url) => `: > /dev/tcp/127.0.0.1/${new URL(url).port}`, /needs the network/],
])('explains why %s fails in a worktree', async (command, cause) => {
  expect(await doctor(command)).toMatchObject({ status: 'broken', exit: 1, problem: expect.stringMatching(cause) });
});

it("names a test's key, as does a run whose check fails at the start", async () => {
  const { cwd, run, flags } = await scene({ 'testdata/key.pem': PRIVATE_KEY });
  for (const words of ['init', 'add .', 'commit -m First']) git(cwd, ...words.split(' '));
  const check = ['--check', 'grep -qs PRIVATE testdata/*', '--sandbox', 'workspace-write'];
  const remedy = 'allowRead: [testdata/key.pem]';
  expect((await run(['doctor', ...check])).stdout).toContain(remedy);
  expect((await run(['run', '-p', 'x', '--isolation', 'worktree', ...check, ...flags])).stderr).toContain(remedy);
});

it('does not blame a setting for a command that fails only now and then', async () => {
  const failsSecondTime = 'echo >> ~/runs; test $(wc -l < ~/runs) != 2';
  expect((await doctor(failsSecondTime, '--sandbox', 'full-access')).problem).toContain('flaky');
});
