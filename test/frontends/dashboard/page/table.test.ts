import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { deferred } from '../../../../src/util/deferred.js';
import { eventually, setUpDashboard, setUpTickets } from '../support.js';
import { useBrowser } from './browser.js';

const firstCells = (page) => () => page.locator('tbody td:first-child').allTextContents();

describe('a data job on the page', () => {
  const visit = useBrowser();

  it('is a table that sorts, filters, counts, marks what is wrong and downloads', async () => {
    const { link } = await setUpTickets();
    const { page, press, detail, shows } = await visit(link);
    const ids = () => eventually(firstCells(page));
    await ids().toEqual(['1', '2', '10', '3']);
    await page.getByRole('heading', { name: /^tickets/ }).waitFor();
    await page.getByRole('link', { name: /tickets/ }).waitFor();
    await page.getByText(/^2 of 4 right/).waitFor();
    expect(await page.locator('.wrong td:first-child').allTextContents()).toEqual(['10', '3']);
    expect(await page.getByRole('cell', { name: /parcel/ }).textContent()).toBe('<b>Where</b> is my parcel, please?');

    await press('Sort by mood.anger');
    await ids().toEqual(['10', '1', '2', '3']);
    await press('Count intent');
    await press('refund 2 50%');
    await ids().toEqual(['10', '1']);
    await press('wrong 2');
    await page.reload();
    await ids().toEqual(['10']);
    const [file] = await Promise.all([page.waitForEvent('download'), press('↓ csv')]);
    expect(file.suggestedFilename()).toBe('tickets.csv');
    expect(readFileSync(await file.path(), 'utf8')).toMatch(/^id,text.*\n10,.*\n$/);

    await press('Clear filters');
    await page.getByLabel('Filter mood.anger').pressSequentially('>5');
    await ids().toEqual(['1', '2']);
    await page.getByRole('searchbox').fill('money');
    await ids().toEqual(['1']);
    await page.getByRole('link', { name: 'My card was charged twice' }).click();
    await detail.getByText('Classify: My card was charged twice').waitFor();
    await page.goto(page.url().replace('by=mood.anger', 'by=mod'));
    await page.getByText(/column "mod"/).waitFor();
    await press('Timeline');
    await shows('My card was charged twice completed', '=1+1 is on my invoice completed');
  });

  it("shows a reused row's prompt and answer, and leads to the run that it came from", async () => {
    const { link, classify, results } = await setUpTickets();
    await classify();
    const { page, detail } = await visit(link);
    await eventually(firstCells(page)).toHaveLength(4);
    await page.keyboard.press('ArrowDown');
    await detail.getByText('Classify: My card was charged twice').waitFor();
    await detail.getByText('refund', { exact: true }).waitFor();
    await detail.getByRole('link', { name: results[0].run }).click();
    await detail.getByText(results[0].id).waitFor();
    await detail.getByText('structured_output').waitFor();
  });

  it('fills as answers come, holds only the rows in view, and scrolls to the last', async () => {
    const finish = deferred();
    const { link, work } = await setUpDashboard(({ prompt }) => ({
      text: 'ok',
      ...(prompt === 'Say 599' && { until: finish.promise }),
    }));
    const lines = work.write('lines.txt', Array.from({ length: 600 }, (_, line) => `${line}\n`).join(''));
    work.start(['run', lines, '--prompt', 'Say {}', '--config', 'config.json', '--no-tools']);
    const { page } = await visit(link, 390);
    await page.getByText('599 rows, and 1 to come').waitFor();
    finish.resolve();
    await page.getByText('600 rows').waitFor();
    await page.locator('#list').evaluate((list) => list.scrollTo(0, list.scrollHeight));
    await eventually(firstCells(page)).toContain('599');
    expect((await firstCells(page)()).length).toBeLessThan(50);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(390);
  });
});
