import { describe, expect, it, onTestFinished } from 'vitest';
import { deferred } from '../../../../src/util/deferred.js';
import { call, never, tasks } from '../../../support/runtime.js';
import { eventually, setUpDashboard } from '../support.js';
import { useBrowser } from './browser.js';

describe('steering from the page', () => {
  const visit = useBrowser();

  it('kills nothing on a double click or a held Enter, and keeps the focus after a kill', async () => {
    const { link, launch } = await setUpDashboard(() => ({ until: never }));
    launch(tasks(2));
    const { page, row, shows, press, dialog, focused, requests } = await visit(link);
    await shows('task 0 running', 'task 1 running');
    await row('task 0').click();
    await page.getByRole('button', { name: 'Kill', exact: true }).dblclick();
    // As if the dialog's button had come up under the pointer.
    await dialog.getByText('Kill it').dispatchEvent('click', { detail: 2 });
    await page.keyboard.press('Escape');
    for (const _ of [1, 2, 3]) await page.keyboard.down('Enter');
    await page.keyboard.up('Enter');
    await dialog.waitFor();
    expect(requests.filter((url) => url.endsWith('/kill'))).toEqual([]);

    await press('Kill it');
    await shows('task 0 aborted', 'task 1 running');
    await eventually(focused).toBe('list');
  });

  it('keeps a draft over Esc, another run and a reload, and sends it to the name that is put before it', async () => {
    const { link, launch, model } = await setUpDashboard(() => 'ok');
    await launch([{ prompt: 'older' }]).done;
    await launch(['ann', 'bob'].map((prompt) => ({ prompt, continuable: true }))).done;
    const { page, box, row, shows, detail } = await visit(link);
    await box.fill('@nobody hello');
    for (const _ of [1, 2]) await page.keyboard.press('Escape');
    await page.getByRole('link', { name: /older/ }).click();
    await shows('older completed');
    expect(await box.inputValue()).toBe('');
    await page.goBack();
    await page.reload();
    await eventually(() => box.inputValue()).toBe('@nobody hello');

    await row('ann').click();
    await box.fill('typed first');
    await page.keyboard.press('Home');
    await page.keyboard.type('@bob \n');
    await detail.getByText('typed first').waitFor();
    await eventually(() => box.inputValue()).toBe('');
    await box.fill('@ann pasted whole');
    await box.press('Enter');
    await eventually(() => model.requests.slice(3).map(({ firstPrompt, prompt }) => [firstPrompt, prompt])).toEqual([
      ['bob', 'typed first'],
      ['ann', 'pasted whole'],
    ]);
  });

  it("retries with more of what ran out, whether that was the task's limit or the run's", async () => {
    const { link, launch, api } = await setUpDashboard(({ step }) =>
      step < 2 ? call('glob', { pattern: `${step}` }) : 'ok',
    );
    await launch([{ prompt: 'short', budget: { maxSteps: 1 } }]).done;
    const { page, row, shows, press, dialog, focused } = await visit(link);
    await row('short').click();
    await press('Retry');
    expect(await dialog.getByLabel('Step limit').inputValue()).toBe('2');
    await page.keyboard.type('lots\n');
    await dialog.getByText(/Expected a whole number/).waitFor();
    await dialog.getByLabel('Step limit').fill('5');
    await press('Retry now');
    await shows('short completed');
    await eventually(focused).toBe('list');

    await launch([{ prompt: 'capped' }], '--run-tokens', '10').done;
    await page.getByRole('link', { name: /capped/ }).click();
    await row('capped').click();
    await press('Retry');
    await dialog.getByLabel('Token limit').fill('500k');
    await press('Retry now');
    await shows('capped completed');
    expect((await api.get('runs')).runs[0].budget).toEqual({ tokens: 500_000 });
  });

  it("asks to raise a run's cap once, and shows a retried task's cost as its row does", async () => {
    const usage = { input: 100, output: 0 };
    const { link, launch, api } = await setUpDashboard(({ step }) => ({
      ...(step === 0 ? call('glob', { pattern: '*' }) : { text: 'ok' }),
      usage,
    }));
    await launch(tasks(2), '--run-tokens', '10').done;
    const { row, shows, press, dialog } = await visit(link);
    await row('task 0').click();
    await press('Retry');
    await dialog.getByLabel('Token limit').fill('500k');
    await press('Retry now');
    await shows('task 0 completed', 'task 1 token-budget');
    await row('task 1').click();
    await press('Retry');
    await shows('task 0 completed', 'task 1 completed');
    await press('Limits');
    await dialog.getByLabel('Token cap').fill('');
    await press('Apply');
    await eventually(async () => (await api.get('runs')).runs[0].budget).toEqual({});

    await launch([{ prompt: 'short', budget: { maxSteps: 1 } }]).done;
    const second = await visit(link);
    await second.row('short').click();
    await second.press('Retry');
    await second.press('Retry now');
    await second.shows('short completed');
    await second.detail.getByText(/latest retry: steps 1 \/ 2, .*cost \$0.10/).waitFor();
    expect([
      await second.row('short').locator('.cost').textContent(),
      await second.detail.locator('dd').last().textContent(),
    ]).toEqual(['$0.20', '$0.20']);
  });

  it('says why a message is unread, and keeps no cursor, draft or error for a child that has ended', async () => {
    const { link, launch, api } = await setUpDashboard(() => ({ text: 'So far', until: never }));
    launch(['ann', 'bob'].map((prompt) => ({ prompt, continuable: true })));
    const { page, box, row, shows, press, detail } = await visit(link);
    await row('ann').click();
    await detail.locator('.streaming').getByText('So far').waitFor();
    await box.fill('one more thing');
    await box.press('Enter');
    await detail.getByText('Not read yet: it comes after this turn').waitFor();
    await press('Interrupt');
    await detail.getByText('Not read: the child was interrupted.').waitFor();
    expect(await detail.locator('.streaming').count()).toBe(0);

    await box.fill('too late');
    await api.post(`children/${(await api.children()).ann.id}/kill`);
    await detail.getByText('Never read').waitFor();
    await box.press('Enter');
    await page.getByText('Choose a child first').waitFor();
    await row('bob').click();
    await page.getByText('Choose a child first').waitFor({ state: 'detached' });
    expect([await page.locator('.composer .to').count(), await box.inputValue()]).toEqual([0, 'too late']);
    await box.press('!');
    await page.locator('.composer .to').getByText('bob').waitFor();
    await shows('ann aborted', 'bob running');
  });

  it("changes a run's concurrency and cap, pauses it and resumes it", async () => {
    const finish = deferred();
    const { link, launch, api, work } = await setUpDashboard(() => ({ text: 'ok', until: finish.promise }));
    const run = launch(tasks(2), '--concurrency', '1');
    const { page, shows, press, dialog } = await visit(link);
    await shows('task 0 running', 'task 1 queued');
    await press('Limits');
    expect(await dialog.getByLabel('at once').getAttribute('placeholder')).toBe('stays at 1');
    await dialog.getByLabel('at once').fill('2');
    await dialog.getByLabel('Cost cap').fill('$900');
    await press('Apply');
    await shows('task 0 running', 'task 1 running');
    await page.getByRole('heading', { name: /of \$900\.00/ }).waitFor();

    await press('Pause');
    await shows('task 0 suspended', 'task 1 suspended');
    await run.done;
    const [{ id }] = (await api.get('runs')).runs;
    onTestFinished(() => work.run(['pause', id]));
    await press('Resume');
    await shows('task 0 running', 'task 1 running');
    finish.resolve();
    await shows('task 0 completed', 'task 1 completed');
  });

  it('says what holds a run up', async () => {
    const { link, launch } = await setUpDashboard(() => ({ status: 429, headers: { 'retry-after': '50' } }));
    launch(tasks(1));
    const { page } = await visit(link);
    await page.getByText(/^Held up .*limit/i).waitFor();
  });

  it("retries a task of the demo's run, and does not wait for a call that crashed", async () => {
    const { link, work, api } = await setUpDashboard(() => 'ok');
    expect((await work.run(['demo', '--state', '.offshoot'], { env: { PATH: '' } })).status).toBe(0);
    const { row, press, detail } = await visit(link);
    await row('crashes').click();
    await detail.getByText('did not finish').waitFor();
    await row('loops').click();
    await detail.getByText(/more than 6 steps/).waitFor();
    await press('Retry');
    await press('Retry now');
    await eventually(async () => (await api.children()).loops.usage.steps).toBeGreaterThan(7);
  }, 120_000);
});
