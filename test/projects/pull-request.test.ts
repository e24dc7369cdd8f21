import { expect, test } from 'vitest';
import { shellModel } from '../support/edits.js';
import { fileIn, LINT } from '../support/linter.js';
import { git } from '../support/workspace.js';
import { startMockGitHub } from './mock-github.js';
import { realProject, TIMEOUT } from './support.js';

const TOKEN = 'a-dummy-token-0123456789';

/** The real `gh`, which reaches only the mock. What is pushed to GitHub's address goes to a bare repository. */
async function withGitHub() {
  const place = await realProject(
    ['gh'],
    { ...LINT, 'a.txt': 'bad\n', 'hard.txt': 'fine\n' },
    shellModel(({ firstPrompt, prompt }) => {
      const file = fileIn(firstPrompt);
      return file && prompt === firstPrompt ? `env; cat ~/.config/gh/*; echo good > ${file}` : prompt;
    }),
  );
  const { cwd, home, write, flags } = place;
  const github = await startMockGitHub(`${home}/api`, TOKEN);
  write('~/.config/gh/config.yml', `version: "1"\nhttp_unix_socket: ${home}/api\ntelemetry: disabled\n`);
  write('~/.config/gh/note', TOKEN);
  const addRemote = (name: string, owner: string) => {
    git(cwd, 'clone', '--bare', '.', `${home}/${owner}/app.git`);
    git(cwd, 'remote', 'add', name, `https://github.com/${owner}/app.git`);
  };
  git(cwd, 'config', `url.${home}/.pushInsteadOf`, 'https://github.com/');
  const env = { ...place.env, GH_TOKEN: TOKEN, GH_TELEMETRY: 'false' };
  const offshoot = (words: string[], more = {}) => place.run(words, { env: { ...env, ...more } });
  const edit = (prompt: string, into: string, ...more: string[]) => [
    ...['run', '-p', prompt, '--sandbox', 'workspace-write', '--merge', into, '--pr', ...flags, ...more],
  ];
  const pushed = (branch: string, owner = 'acme') => git(`${home}/${owner}/app.git`, 'rev-parse', branch);
  return { ...place, github, addRemote, offshoot, edit, pushed };
}

test('fix --pr checks first, opens one draft, and keeps it up to date', TIMEOUT, async () => {
  const { cwd, home, flags, model, github, addRemote, offshoot, edit, pushed } = await withGitHub();
  const fix = ['fix', 'bash lint.sh', '--merge', 'lint', '--pr', '--price', '1,1', ...flags];
  const refusal = (cause: RegExp) => ({ status: 2, stderr: expect.stringMatching(cause) });
  expect(await offshoot(fix)).toMatchObject(refusal(/has no remote/));
  addRemote('origin', 'acme');
  expect(await offshoot(fix, { GH_TOKEN: '' })).toMatchObject(refusal(/gh auth login/));
  expect(await offshoot(fix, { GH_TOKEN: 'another-token' })).toMatchObject(refusal(/401/));
  expect(model.requests).toEqual([]);

  const first = await offshoot(fix);
  expect(first, first.stderr).toMatchObject({ status: 0, stderr: expect.stringMatching(/request: \S+\/pull\/1\n$/) });
  expect(pushed('lint')).toBe(git(cwd, 'rev-parse', 'lint'));
  expect(github.pulls).toMatchObject([{ draft: true, baseRefName: 'main', title: 'Fix what bash lint.sh reports' }]);
  const [pull] = github.pulls;
  expect(pull.body).toMatch(/`bash lint.sh` passes.*Merged \(1\)\n\n- \w+ `a.txt`.*Cost: \$/s);
  expect(model.requests.at(-1).results[0]).toContain('PATH=');
  expect(JSON.stringify(model.requests.map(({ raw }) => raw))).not.toMatch(/dummy-token|\[redacted\]/);

  pull.body = `Mine.\n\n${pull.body}`;
  const { body } = pull;
  for (const words of [['resume'], fix]) expect((await offshoot(words)).status).toBe(0);
  expect(github.pulls).toMatchObject([{ body }]);

  const failed = await offshoot(
    edit('touch b', 'lint', '--label', '@all `fixes #1`', '--check', 'false', '--rounds', '1'),
  );
  expect([failed.status, pull.body.startsWith(body)]).toEqual([1, true]);
  expect(pull.body, failed.stderr).toContain("### Not merged (1)\n\n- `@all 'fixes #1'`: `It ended as check-failed.`");

  const theirs = git(`${home}/acme/app.git`, 'commit-tree', '-p', 'lint', '-m', 'Theirs', 'lint^{tree}');
  git(`${home}/acme/app.git`, 'update-ref', 'refs/heads/lint', theirs);
  expect(await offshoot(edit('touch c', 'lint'))).toMatchObject(refusal(/never forces/));
  expect(pushed('lint')).toBe(theirs);
});

test('merge --pr is for the base, is resumed after an outage, and leaves a closed one closed', TIMEOUT, async () => {
  const { cwd, home, flags, github, addRemote, offshoot, edit, pushed, write, model } = await withGitHub();
  git(cwd, 'switch', '-c', 'release');
  git(cwd, 'commit', '--allow-empty', '-m', 'Release');
  git(cwd, 'switch', 'main');
  addRemote('origin', 'acme');
  const list = write(
    '~/tasks.jsonl',
    ['b', 'c'].map((label) => ({ label, prompt: `touch ${label}` })),
  );
  await offshoot(['run', list, '--base', 'release', '--sandbox', 'workspace-write', '--check', 'true', ...flags]);
  const merge = ['merge', '--into', 'out', '--only', 'b', '--pr'];
  expect((await offshoot(merge)).status).toBe(0);
  expect(github.pulls).toMatchObject([{ baseRefName: 'release', title: 'touch b' }]);
  expect(github.pulls[0].body).toMatch(/`c`: `It was left out.`.*passed \(1\)\n\n- `true`/s);
  Object.assign(github.pulls[0], { state: 'CLOSED', headRefOid: pushed('out') });
  expect([(await offshoot(merge)).stderr, github.pulls.length]).toEqual([expect.stringContaining('is closed'), 1]);

  // It goes down once the task has begun.
  const calls = model.requests.length;
  Object.defineProperty(github, 'isDown', { configurable: true, get: () => model.requests.length > calls });
  expect(await offshoot(edit('touch d', 'later'))).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/503.*resume/s),
  });
  Object.defineProperty(github, 'isDown', { value: false });
  expect([(await offshoot(['resume'])).status, github.pulls.length]).toEqual([0, 2]);

  git(cwd, 'remote', 'rename', 'origin', 'upstream');
  addRemote('origin', 'me');
  for (const words of [edit('touch e', 'forked'), ['resume']]) expect((await offshoot(words)).status).toBe(0);
  expect(github.pulls.slice(2)).toMatchObject([{ headRefName: 'forked', headRepositoryOwner: { login: 'me' } }]);
  expect([pushed('forked', 'me'), git(`${home}/acme/app.git`, 'branch', '--list', 'forked')]).toEqual([
    git(cwd, 'rev-parse', 'forked'),
    '',
  ]);
});
