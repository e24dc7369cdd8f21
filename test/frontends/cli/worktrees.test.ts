import { execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { shellModel } from '../../support/edits.js';
import { git } from '../../support/workspace.js';
import { scene } from './support.js';

describe('worktrees from the command line', () => {
  it('says when the sandbox allows no edit, and keeps ignored files until gc', async () => {
    const { run, flags, cwd } = await scene({ '.gitignore': 'out' }, ({ step }) =>
      step === 0 ? { calls: [{ name: 'bash', args: { command: 'echo made > out' } }] } : 'done',
    );
    git(cwd, 'init');
    const command = ['run', '--prompt', 'p', '--isolation', 'worktree', '--json', ...flags];
    expect((await run(command)).stderr).toContain('--sandbox workspace-write');
    const [{ artifacts }] = (await run([...command, '--sandbox', 'workspace-write'])).json;
    expect(artifacts).toEqual([{ type: 'ignored', path: expect.any(String) }]);
    await run(['gc', '--older-than', '0s', '--dry-run']);
    expect(readdirSync(`${artifacts[0].path}/1`)).toEqual(['out']);
    await run(['gc', '--older-than', '0s']);
    expect(readdirSync(`${cwd}/.offshoot/worktrees`)).toEqual([]);
  });

  it('tells the user once which setting shows a path that commands missed', async () => {
    const { run, flags, write, home } = await scene(
      {},
      shellModel(() => 'cat ~/data/a'),
    );
    write('~/data/a', '');
    const tasks = write('tasks.jsonl', [{ prompt: 'a' }, { prompt: 'b' }]);
    const { stderr } = await run(['run', tasks, '--sandbox', 'workspace-write', ...flags]);
    expect(stderr.split(`--readable ${home}/data,`)).toHaveLength(2);
  });

  it("gc removes a suspended child's worktree with its run, and git's entry for it", async () => {
    const { start, run, flags, cwd, asked } = await scene({ 'a.txt': 'old' });
    git(cwd, 'init');
    const command = start(['run', '--prompt', 'hold', '--isolation', 'worktree', ...flags]);
    await asked('hold');
    command.process.kill('SIGKILL');
    await command.done;
    const left = () =>
      ['.offshoot/worktrees', '.git/worktrees'].map((folder) => readdirSync(`${cwd}/${folder}`).length > 0);
    await run(['gc', '--older-than', '0s']);
    expect(left()).toEqual([true, true]);
    await run(['gc', '--older-than', '0s', '--unfinished']);
    expect(left()).toEqual([false, false]);
    expect(readdirSync(`${cwd}/.offshoot/owners`, { withFileTypes: true }).filter((each) => each.isSocket())).toEqual(
      [],
    );
  });

  it('gives one next step, which merges the edits', async () => {
    const { run, flags, cwd, home } = await scene({ 'a.txt': 'old' }, ({ step }) =>
      step === 0 ? { calls: [{ name: 'write_file', args: { path: 'b.txt', content: 'new' } }] } : 'done',
    );
    const shell = (line: string) =>
      execFileSync('sh', ['-c', line], { cwd, env: { PATH: process.env.PATH, HOME: home }, encoding: 'utf8' });
    shell('git init -q && git add . && git -c user.name=t -c user.email=t@example.com commit -qm start');
    const { stderr } = await run([
      'run',
      '--prompt',
      'p',
      '--sandbox',
      'workspace-write',
      '--isolation',
      'worktree',
      ...flags,
    ]);
    const [step, ...others] = stderr.match(/offshoot .*/g) ?? [];
    expect([(await run(step?.split(' ').slice(1) ?? [])).status, others]).toEqual([0, []]);
    expect(shell('git show $(git branch --list "offshoot/*"):b.txt')).toBe('new');
  });
});
