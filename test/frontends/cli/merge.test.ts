import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { shellModel } from '../../support/edits.js';
import { eventually, gate } from '../../support/script.js';
import { git } from '../../support/workspace.js';
import { scene } from './support.js';

async function migration(mend = () => "sed -i '/^[<=>]\\{7\\}/d' list") {
  const script = shellModel(({ firstPrompt }) =>
    firstPrompt.startsWith('Add') ? `echo "${firstPrompt.split('\n')[0].slice(4)}" >> list` : mend(),
  );
  const place = await scene({ list: 'first\n' }, script);
  for (const args of [
    ['init', '-b', 'main'],
    ['add', '.'],
    ['commit', '-m', 'First'],
  ])
    git(place.cwd, ...args);
  const words = ['run', '-', '--prompt', 'Add {}', '--sandbox', 'workspace-write', '--json', ...place.flags];
  return { ...place, words, check: ['--check', 'grep -qx {} list && ! grep bad list', '--rounds', '1'] };
}

const statuses = ({ json }) => json.map(({ label, status }) => `${label}: ${status}`);

it('run --merge lands what passed, and resume finishes it after a kill', async () => {
  const mending = gate();
  const { start, run, words, check, cwd, model } = await migration(mending.step("sed -i '/^[<=>]\\{7\\}/d' list"));
  const first = start([...words, ...check, '--merge', 'out'], { input: "it's a\nbad\nb\n" });
  await eventually(() => expect(model.requests.at(-1)?.prompt).toContain('conflict'));
  first.process.kill('SIGKILL');
  await first.done;
  mending.open();
  const resumed = await run(['resume', '--json']);
  expect(statuses(resumed)).toEqual(["it's a: merged", 'bad: skipped', 'b: merged']);
  expect([resumed.status, resumed.json[1].stopReason]).toEqual([1, 'check-failed']);
  expect(git(cwd, 'log', '--format=%s', 'out')).toBe("Add b\nAdd it's a\nFirst");
  expect(git(cwd, 'show', 'out:list')).toBe("first\nit's a\nb");
  expect(model.requests.filter(({ prompt, step }) => prompt.includes('conflict') && step === 0)).toHaveLength(2);
});

it('says that it is merging after the last result, where both streams go to one place', async () => {
  const { shell, flags } = await migration();
  const line = `offshoot run - --prompt 'Add {}' --sandbox workspace-write --merge out ${flags.join(' ')} 2>&1`;
  const { stdout } = await shell(line, { input: 'a\n' }).done;
  expect(stdout).toMatch(/^✓ a +completed.*Merging into out….*merged/s);
});

it('a kill while git moves the branch leaves no lock', async () => {
  const { start, run, words, cwd } = await migration();
  await run([...words, '--isolation', 'worktree'], { input: 'a\n' });
  const real = execFileSync('which', ['git'], { encoding: 'utf8' }).trim();
  const lock = `${cwd}/.git/refs/heads/out.lock`;
  const slow = `case "$*" in *update-ref*heads/out*) : > ${lock}; until [ -e ${cwd}/go ]; do sleep 0.1; done; sleep 1; rm ${lock};; esac`;
  mkdirSync(`${cwd}/bin`);
  writeFileSync(`${cwd}/bin/git`, `#!/bin/sh\n${slow}\nexec ${real} "$@"\n`, { mode: 0o755 });
  const first = start(['merge', '--into', 'out'], { env: { PATH: `${cwd}/bin:${process.env.PATH}` } });
  await eventually(() => expect(existsSync(lock)).toBe(true));
  first.process.kill('SIGKILL');
  writeFileSync(`${cwd}/go`, '');
  await eventually(() => expect(git(cwd, 'show', 'out:list')).toBe('first\na'));
  expect(statuses(await run(['merge', '--into', 'out', '--json']))).toEqual(['a: merged']);
});

it('merge says what became of each task, and exits 0 only if all have landed', async () => {
  const { run, words } = await migration();
  await run([...words, '--isolation', 'worktree'], { input: 'a\nb\n' });
  const unfixed = await run(['merge', '--into', 'out', '--no-fix', '--json']);
  expect([unfixed.status, ...statuses(unfixed)]).toEqual([1, 'a: merged', 'b: conflict']);
  expect(await run(['merge', '--into', 'out', '--check', 'grep -qx {} list'])).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/✓ b {2}merged.*mended by/),
  });
  expect(await run(['merge', '--into', 'main'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('checked out'),
  });
});

it('lands the branches that a named run has reused, unless their check has changed', async () => {
  const { run, words, model } = await migration();
  const named = [...words, '--isolation', 'worktree', '--name', 'n'];
  await run([...named, '--check', 'true'], { input: 'a\n' });
  expect((await run([...named, '--check', 'grep a list'], { input: 'a\n' })).json[0].reused).toBeUndefined();
  const { json } = await run([...named, '--check', 'grep a list', '--merge', 'out'], { input: 'a\n' });
  expect(json).toMatchObject([{ reused: true, status: 'merged' }]);
  expect(model.requests).toHaveLength(4);
});

it.each([
  [['--merge', 'main'], 'checked out'],
  [['--merge', 'out', '--sandbox', 'read-only'], 'read-only'],
  [['--escalate', 'codex'], 'add --check'],
  [['--judge', 'Pick'], 'bestOf'],
])('run refuses %j before it calls a model', async (flags, cause) => {
  const { run, words, model } = await migration();
  const usual = flags.includes('--sandbox') ? words.toSpliced(words.indexOf('--sandbox'), 2) : words;
  expect(await run([...usual, ...flags], { input: 'a\n' })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining(cause),
  });
  expect(model.requests).toEqual([]);
});
