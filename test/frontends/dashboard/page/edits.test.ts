import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { shellModel } from '../../../support/edits.js';
import { fileIn, LINT } from '../../../support/linter.js';
import { git } from '../../../support/workspace.js';
import { commitFiles, eventually, setUpDashboard, startUi } from '../support.js';
import { useBrowser } from './browser.js';

const visit = useBrowser();

it("shows each round of a check, a child's diff, and what is merged", async () => {
  const script = shellModel(({ prompt, firstPrompt }) =>
    prompt === 'a' ? 'echo wrong > list' : `echo "<b>${firstPrompt} é</b>" > list`,
  );
  const { link, launch, work, api } = await setUpDashboard(script, { sandbox: 'full-access' });
  commitFiles(work, { list: 'first\n' });
  await launch([{ prompt: 'a' }, { prompt: 'b' }], '--isolation', 'worktree', '--check', '! grep wrong list').done;
  const { page, row, shows, press, detail } = await visit(link);
  const tab = (name: string) => page.getByRole('tab', { name }).click();
  const diff = () => detail.locator('.diff :is(.added, .removed)').allTextContents();

  await row('a').click();
  await row('a').getByTitle('The check passed in round 2').waitFor();
  await tab('checks');
  await detail.getByText('Round 1').click();
  expect(await detail.getByRole('tabpanel').innerText()).toMatch(
    /grep wrong list.*Round 1.*failed\s+wrong.*Round 2.*passed/s,
  );
  await tab('changes');
  await detail.getByText(/^Not merged/).waitFor();
  await eventually(diff).toEqual(['-first', '+<b>a é</b>']);

  const [merged] = (await work.run(['merge', '--into', 'out', '--no-fix', '--json'])).json;
  await detail.getByText(`Merged into out as ${merged.commit.slice(0, 10)}`).waitFor();
  await press('not merged 1');
  await shows('b completed');
  await press('merged into out 1');
  await shows('a completed');
  // Its branch is gone now.
  await page.reload();
  await eventually(diff).toEqual(['-first', '+<b>a é</b>']);

  const { a, b } = await api.children();
  const listed = async () => (await api.get(`runs/${a.run}/landed`)).landed;
  // A mender's branch starts from a commit like this one, which is not merged.
  const trailer = `b\n\nOffshoot-Task: ${b.id} ${git(work.cwd, 'rev-parse', `offshoot-${b.id}`)}`;
  git(
    work.cwd,
    'branch',
    `offshoot-${b.run}-ab12`,
    git(work.cwd, 'commit-tree', 'out^{tree}', '-p', 'out', '-m', trailer),
  );
  expect(await listed()).toEqual([{ id: a.id, branch: 'out', commit: merged.commit }]);

  cpSync(join(work.cwd, '.offshoot'), join(work.cwd, 'copy'), {
    recursive: true,
    filter: (path) => !path.includes('owners'),
  });
  const copy = (await startUi(work, '--state', 'copy')).api;
  expect(await copy.get(`runs/${a.run}/landed`)).toMatchObject({ landed: [] });
  expect(await copy.get(`children/${b.id}/diff`)).toEqual({ diff: null, isCut: false });

  // As if it had edited more since.
  git(work.cwd, 'branch', `offshoot-${a.id}`, `offshoot-${b.id}`);
  expect(await listed()).toEqual([]);
}, 120_000);

it('says why a task was not merged, and that the fix of a mender was', async () => {
  const commands = { a: 'echo a > list', b: 'echo b > list', c: 'echo c > other', d: 'echo d > other', idle: ':' };
  const script = shellModel(
    ({ firstPrompt }) => commands[firstPrompt] ?? (firstPrompt.includes('list') ? 'printf "a\\nb\\n" > list' : ''),
  );
  const { link, launch, work } = await setUpDashboard(script, { sandbox: 'full-access' });
  commitFiles(work, { list: 'first\n', other: 'first\n' });
  const { json } = await launch(
    Object.keys(commands).map((prompt) => ({ prompt })),
    '--merge',
    'out',
  ).done;
  const { page, row, detail } = await visit(link);
  const said = (label: string) => json.find((each) => each.label === label).merge.diagnostic;

  await row('d').getByText('not merged').click();
  await detail.getByText('Not merged into out: conflict.').waitFor();
  expect(await detail.textContent()).toContain(said('d'));
  await row('idle').click();
  await detail.getByText(said('idle')).waitFor();

  await row('b').click();
  await page.getByRole('tab', { name: 'changes' }).click();
  await detail.getByRole('link', { name: 'mend b' }).click();
  await detail.getByText(/^Merged into out as \w+, as the fix of b$/).waitFor();
  await eventually(() => detail.locator('.diff .added').allTextContents()).toEqual(['+b']);
});

it("names each round's attempt and model, and revises a merged task from beside its diff", async () => {
  const script = shellModel(({ body, prompt }) =>
    body.model === 'mock' ? 'echo wrong > list' : `echo ${prompt.includes('Shout') ? 'RIGHT' : 'right'} > list`,
  );
  const { link, launch, work, model } = await setUpDashboard(script);
  const named = (name: string) => ({ baseUrl: model.url, model: name });
  work.write('config.json', { sandbox: 'full-access', models: { default: named('mock'), strong: named('large') } });
  commitFiles(work, { list: 'first\n' });
  await launch(
    [{ prompt: 'a' }],
    '--merge',
    'out',
    '--check',
    '! grep wrong list',
    '--rounds',
    '1',
    '--escalate',
    'strong',
  ).done;
  const { page, row, press, detail } = await visit(link);
  const tab = (name: string) => page.getByRole('tab', { name }).click();

  await row('a').click();
  await tab('checks');
  await eventually(() => detail.locator('summary').allTextContents()).toEqual([
    'Round 1of 1 · attempt 1 · mockfailed',
    'Round 1of 1 · attempt 2 · largepassed',
  ]);
  await tab('changes');
  await detail.getByLabel('What to change').fill('Shout it');
  await press('Revise');
  await detail.getByRole('log').getByText('Shout it').waitFor();
  await eventually(() => git(work.cwd, 'show', 'out:list')).toBe('RIGHT');
  await tab('changes');
  await detail.getByText(`Merged into out as ${git(work.cwd, 'rev-parse', 'out').slice(0, 10)}`).waitFor();
  await detail.getByText('+RIGHT', { exact: true }).waitFor();
});

it('says that a merge is under way, and no longer why a task was left out before its revision', async () => {
  const { link, launch, work } = await setUpDashboard(
    shellModel(({ prompt }) => `echo ${prompt} > list`),
    { sandbox: 'full-access' },
  );
  commitFiles(work, { list: 'first\n' });
  const [seen, go] = ['seen', 'go'].map((name) => join(work.home, name));
  // Its second run on the revised file is the merge's.
  const hold = `test -e ${seen} && until test -e ${go}; do sleep 0.1; done; touch ${seen}`;
  const check = `! grep wrong list && if grep right list; then ${hold}; fi`;
  await launch([{ prompt: 'wrong' }], '--merge', 'out', '--check', check, '--rounds', '1').done;
  const { page, row, press, detail } = await visit(link);
  await row('wrong').click();
  await page.getByRole('tab', { name: 'changes' }).click();
  await detail.getByText('It ended as check-failed.').waitFor();
  await detail.getByLabel('What to change').fill('right');
  await press('Revise');
  await page.getByText('Merging into out').waitFor();
  await page.getByRole('tab', { name: 'changes' }).click();
  await detail.getByText(/^Not merged\. Its edits/).waitFor();
  work.write('~/go', '');
  await detail.getByText(/^Merged into out/).waitFor();
  await page.getByText('Merging into out').waitFor({ state: 'detached' });
});

it("shows a fix's passes, and what is left", async () => {
  const commands = { 'a.txt': 'echo "# noqa" > a.txt; echo bad > c.txt', 'hard.txt': ':' };
  const script = shellModel(({ firstPrompt }) => commands[fileIn(firstPrompt)] ?? `echo good > ${fileIn(firstPrompt)}`);
  const { link, work } = await setUpDashboard(script, { sandbox: 'full-access' });
  commitFiles(work, { ...LINT, 'a.txt': 'bad\n', 'b.txt': 'bad\n', 'hard.txt': 'bad luck\n' });
  work.start(['fix', 'bash lint.sh', '--merge', 'out', '--rounds', '1', '--config', 'config.json']);
  const { page, press, shows } = await visit(link);
  await page
    .getByText(/no progress. It still fails, with 1 problem. Problems by pass: 3 → 2 → 1 → 1. 1 suppression/)
    .waitFor();
  await page.getByText('What is left').click();
  await page.getByText('hard.txt:1:bad luck', { exact: true }).waitFor();
  await press(/^Pass 2/);
  await shows('c.txt completed', 'hard.txt check-failed');
});
