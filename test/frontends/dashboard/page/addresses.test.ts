import { expect, it } from 'vitest';
import { tasks } from '../../../support/runtime.js';
import { eventually, setUpDashboard } from '../support.js';
import { useBrowser } from './browser.js';

const visit = useBrowser();

it('has rows that are links, arrow keys that work at once, and an error for a child that is not there', async () => {
  const { link, origin, launch } = await setUpDashboard(() => 'ok');
  await launch(tasks(2), '--concurrency', '2').done;
  const { page, row, shows, detail, press, dialog } = await visit(link);
  await shows('task 0 completed', 'task 1 completed');
  await page.keyboard.press('ArrowDown');
  await detail.getByRole('heading', { name: 'task 0' }).waitFor();

  const href = await row('task 1').getAttribute('href');
  await page.goto(`${origin}/${href}`);
  await detail.getByRole('heading', { name: 'task 1' }).waitFor();
  await page.goto(`${origin}/${href}x`);
  await eventually(() => detail.getByRole('alert').textContent()).toMatch(/^This run has no child \S+x\.$/);

  await press('Limits');
  expect(await dialog.getByLabel('at once').inputValue()).toBe('2');
});

it("cuts off none of a card's figures on a phone", async () => {
  const { link, launch } = await setUpDashboard(() => ({ text: 'ok', usage: { input: 1_234_567, output: 0 } }));
  await launch(tasks(1), '--run-cost', '25000').done;
  const { page } = await visit(link, 320);
  await page.getByRole('heading', { name: '$1234.57 spent 5% of $25000.00' }).waitFor();
  const overflows = (all) => all.filter((each) => each.scrollWidth > each.clientWidth).map((each) => each.textContent);
  expect(await page.locator('.card h2, .card h2 small').evaluateAll(overflows)).toEqual([]);
});
