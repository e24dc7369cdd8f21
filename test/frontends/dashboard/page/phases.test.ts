import { expect, it } from 'vitest';
import { deferred } from '../../../../src/util/deferred.js';
import { eventually, setUpDashboard } from '../support.js';
import { useBrowser } from './browser.js';

const SCRIPT = `export const meta = { name: 'review', description: 'Finds, then verifies' };
phase('Find');
const found = await parallel(['one', 'bad'].map((label) => () => agent(label, { label })));
log('Found ' + found.filter(Boolean).length);
phase('Verify');
return { verdict: await agent('slow', { label: 'slow' }) };`;

const visit = useBrowser();

it("shows a workflow's phases as they go, lists one phase's agents, and shows what the script returned", async () => {
  const finish = deferred();
  const { link, work } = await setUpDashboard(({ prompt }) =>
    prompt.includes('bad')
      ? { status: 400 }
      : { text: 'real', usage: { input: 500, output: 0 }, ...(prompt.includes('slow') && { until: finish.promise }) },
  );
  work.start(['workflow', work.write('review.js', SCRIPT), '--config', 'config.json']);
  const { page, row, shows, press, detail } = await visit(link);
  const cards = () => page.getByRole('region', { name: 'Phases' }).getByRole('button').allTextContents();
  await eventually(cards).toEqual(['Find 1 of 2 done · 1 failed · $0.50', 'Verify 0 of 1 done']);

  await press(/^Verify/);
  await page.reload();
  await shows('review waiting', 'slow running');
  finish.resolve();
  const answer = /^It ended as error. It lost 1 of its 3 agents.*\s+verdict\s+real$/;
  await eventually(() => page.getByRole('region', { name: 'Answer' }).innerText()).toMatch(answer);
  await row('review').click();
  expect(await detail.getByRole('tabpanel').innerText()).toMatch(answer);
  await page.getByRole('tab', { name: 'transcript' }).click();
  await detail.getByText('Found 1').waitFor();
  expect((await cards())[1]).toBe('Verify 1 of 1 done · $0.50');
});
