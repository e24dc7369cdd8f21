import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { shellModel } from '../../../support/edits.js';
import { git } from '../../../support/workspace.js';
import { eventually, setUpDashboard, startUi } from '../support.js';
import { useBrowser } from './browser.js';

const visit = useBrowser();

it("shows each round of a check, a child's diff, and what is merged", async () => {
  const script = shellModel(({ prompt, firstPrompt }) =>
    prompt === 'a' ? 'echo wrong > list' : `echo "<b>${firstPrompt} é</b>" > list`,
  );
  const { link, launch, work, api } = await setUpDashboard(script, { sandbox: 'full-access' });
  work.write('list', 'first\n');
  for (const args of [
    ['init', '-b', 'main'],
    ['add', 'list'],
    ['commit', '-m', 'First'],
  ])
    git(work.cwd, ...args);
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
  expect(await copy.get(`runs/${a.run}/landed`)).toEqual({ landed: [] });
  expect(await copy.get(`children/${b.id}/diff`)).toEqual({ diff: null, isCut: false });

  // As if it had edited more since.
  git(work.cwd, 'branch', `offshoot-${a.id}`, `offshoot-${b.id}`);
  expect(await listed()).toEqual([]);
}, 120_000);
