import { join } from 'node:path';
import { expect, it } from 'vitest';
import { deferred } from '../../src/util/deferred.js';
import { useBrowser } from '../frontends/dashboard/page/browser.js';
import { eventually, startUi } from '../frontends/dashboard/support.js';
import { project } from '../support/cli.js';
import { git } from '../support/workspace.js';
import { stage } from './support/stage.js';
import { EXTERNAL } from './support/subjects.js';

const visit = useBrowser();

it.each(EXTERNAL)("the dashboard shows $name's calls, results, answer and diff", async (subject) => {
  const finish = deferred();
  const { cwd, start } = await stage(
    subject,
    [
      { text: 'I will look.', calls: [subject.shell('cat notes.txt && echo jam > notes.txt')] },
      { text: 'It is <b>sweet</b>.', until: finish.promise },
    ],
    { sandbox: 'full-access' },
  );
  git(cwd, 'init', '-b', 'main');
  git(cwd, 'add', '.');
  git(cwd, 'commit', '-m', 'First');
  const { id, result } = await start({ label: 'taste', isolation: 'worktree' });
  const { link } = await startUi(project(), '--state', join(cwd, '.offshoot'));
  const { page, shows, detail } = await visit(`${link}&child=${id}`);

  const log = detail.getByRole('log');
  await log.locator('summary:has([data-status="completed"])', { hasText: 'cat notes.txt' }).click();
  await log.getByText('the word is marmalade').waitFor();
  await shows('taste running');
  finish.resolve();
  await result;
  await shows('taste completed');
  await log.getByText(/^completed after/).waitFor();
  expect(await log.locator('> .text').allTextContents()).toEqual([
    'Do the task.',
    'I will look.',
    'It is <b>sweet</b>.',
  ]);

  await page.getByRole('tab', { name: 'changes' }).click();
  await eventually(() => detail.locator('.diff :is(.added, .removed)').allTextContents()).toEqual([
    '-the word is marmalade',
    '+jam',
  ]);
});
