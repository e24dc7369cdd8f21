import { describe, expect, it } from 'vitest';
import { call } from '../../../support/runtime.js';
import { eventually, setUpDashboard } from '../support.js';
import { useBrowser } from './browser.js';

const TOKENS = { cheap: 100, dear: 5000, lead: 100, help: 9000 };
const script = ({ prompt, step }) => ({
  ...(prompt === 'lead' && step === 0 ? call('subagent', { description: 'aide', prompt: 'help' }) : { text: 'ok' }),
  ...(prompt === 'fails' && { status: 400 }),
  usage: { input: TOKENS[prompt] ?? 10, output: 0 },
});
const TEAM = [{ prompt: 'cheap' }, { prompt: 'dear' }, { prompt: 'lead', delegate: true }];
const done = (...labels: string[]) => labels.map((label) => `${label} completed`);

describe('finding children', () => {
  const visit = useBrowser();

  it("sorts by a tree's cost, counts tasks as results does, and searches by model", async () => {
    const { link, launch, model, work } = await setUpDashboard(script);
    const price = { input: 1000, output: 1000 };
    const at = (name) => ({ baseUrl: model.url, model: name, price });
    work.write('config.json', { models: { default: at('tortoise'), fast: at('hare-2') } });
    await launch([...TEAM, { prompt: 'quick', model: 'fast' }]).done;
    const { page, shows, press, row, detail } = await visit(link);
    await page.getByText('4 tasks + 1 delegated').waitFor();
    await page.getByRole('button', { name: 'completed 4 +1' }).waitFor();

    await press('Sort by cost');
    await shows(...done('lead', 'aide', 'dear', 'cheap', 'quick'));
    expect(await page.locator('.row .cost').allTextContents()).toEqual(['$9.20', '$9.00', '$5.00', '$0.10', '$0.010']);
    await press('Sort by cost');
    await shows(...done('quick', 'cheap', 'dear', 'lead', 'aide'));
    await row('lead').click();
    await detail.getByText('With the 1 child under it: 9.2k tokens, $9.20. By itself: 200 tokens, $0.20.').waitFor();
    await page.getByRole('searchbox').fill('hare');
    await shows('quick completed');
  });

  it('goes back through children, filters and searches, and keeps them over a reload and a new token', async () => {
    const { link, launch } = await setUpDashboard(script);
    await launch([{ prompt: 'cheap' }, { prompt: 'dear' }, { prompt: 'fails' }]).done;
    const { page, shows, press, row, detail } = await visit(link);
    await row('cheap').click();
    await row('dear').click();
    await press('completed 2');
    await page.getByRole('searchbox').pressSequentially('dear');

    await page.evaluate(() => localStorage.clear());
    await page.reload();
    await page.getByRole('textbox', { name: 'The new link' }).fill(link);
    await press('Connect');
    await shows('dear completed');
    await detail.getByRole('heading', { name: 'dear' }).waitFor();
    expect(page.url()).not.toContain('token');

    await page.goBack();
    await shows(...done('cheap', 'dear'));
    await page.goBack();
    await shows(...done('cheap', 'dear'), 'fails error');
    await page.goBack();
    await detail.getByRole('heading', { name: 'cheap' }).waitFor();
  });

  it("shows a long path's end, and at 420 px covers neither the search, the message box nor the @ list", async () => {
    const { link, launch } = await setUpDashboard(script);
    const label = `packages/${'deeply/nested/'.repeat(9)}cart.ts`;
    await launch([{ prompt: 'a', label, continuable: true }]).done;
    const { page, row, detail, box } = await visit(link, 420);
    await row(label).click();
    await detail.getByText(/completed after/).waitFor();
    const [text, room] = await Promise.all(['bdi', '.path'].map((part) => row(label).locator(part).boundingBox()));
    expect(text.x).toBeLessThan(room.x);
    expect(text.x + text.width).toBeCloseTo(room.x + room.width, 0);

    // Playwright clicks only what no other element covers.
    await page.getByRole('searchbox').click();
    await box.click();
    await page.keyboard.type('@');
    await page.getByRole('option').click();
    await eventually(() => box.inputValue()).toBe('');
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(420);
  });
});
