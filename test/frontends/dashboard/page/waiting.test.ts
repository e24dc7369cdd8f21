import { describe, expect, it } from 'vitest';
import { duration } from '../../../../src/frontends/dashboard/page/format.js';
import { deferred } from '../../../../src/util/deferred.js';
import { mockBatches } from '../../../support/mock-batches.mjs';
import { inBatches } from '../../../support/mock-model.js';
import { call, tasks } from '../../../support/runtime.js';
import { eventually, setUpDashboard } from '../support.js';
import { useBrowser } from './browser.js';

describe('what a run waits for', () => {
  const visit = useBrowser();

  it('shows questions and calls, takes answers and decisions, and names the task that another comes after', async () => {
    const { link, launch, api } = await setUpDashboard(({ firstPrompt, results }) => {
      if (results.length > 0 || firstPrompt.startsWith('last')) return `heard ${results}`;
      if (firstPrompt.startsWith('ask')) return call('ask_user', { question: 'Which <b>currency</b>?' });
      return call('glob', { pattern: `${firstPrompt}\u202e*` });
    });
    const list = [...['ask 1', 'ask 2', 'yes', 'no'].map((prompt) => ({ prompt })), { prompt: 'last', after: ['yes'] }];
    const run = launch(
      list.map((task) => ({ ...task, label: task.prompt })),
      '--ask',
      '--approve',
      'glob',
      '--ordered',
    );
    const { page, row, shows, detail } = await visit(link);
    await shows('ask 1 awaiting', 'ask 2 awaiting', 'yes awaiting', 'no awaiting', 'last queued');
    await row('no').getByText('Waits for approval').waitFor();
    await row('last').click();
    await detail.getByText('Waits for yes').waitFor();
    await detail.getByRole('link', { name: 'yes' }).click();
    await detail.getByText('It waits for approval').waitFor();
    await page.getByRole('heading', { name: '3 questions for you' }).waitFor();

    const asked = (text: string) => page.getByRole('article').filter({ hasText: text });
    const settle = async (text: string, typed: string, name: string) => {
      await asked(text).getByRole('textbox').fill(typed);
      await asked(text).getByRole('button', { name }).click();
      await asked(text).waitFor({ state: 'detached' });
    };
    expect(await asked('currency').textContent()).toMatch(/and 1 other ask:Which <b>currency<\/b>\?/);
    expect(await asked('yes wants').textContent()).toContain('{"pattern":"yes\\u{202e}*"}');
    await asked('currency').getByRole('textbox').fill('Half an answer');
    await page.reload();
    expect(await asked('currency').getByRole('textbox').inputValue()).toBe('Half an answer');
    await settle('currency', 'Euros', 'Answer');
    await settle('no wants', 'Not there', 'Deny');
    await settle('yes wants', '', 'Allow');
    expect((await run.done).json.map(({ output }) => output)).toEqual([
      expect.stringContaining('Euros'),
      expect.stringContaining('Euros'),
      expect.not.stringContaining('Denied'),
      expect.stringMatching(/Denied.*Not there/),
      'heard ',
    ]);
    await detail.getByText(/^completed after/).waitFor();
    expect(await detail.getByRole('log').textContent()).not.toContain('Suspended');
    // The call's time begins with its approval.
    const { events } = await api.get(`children/${(await api.children()).yes.id}/history`);
    const [allowed, done] = ['waited', 'tool-result'].map((name) => events.find(({ type }) => type === name).at);
    expect(await detail.locator('.call small').textContent()).toBe(duration(done - allowed));
  });

  it('keeps an answer for a run that no process has, and says that it must be resumed', async () => {
    const { link, launch, work } = await setUpDashboard(({ step }) =>
      step < 2 ? call('glob', { pattern: `${step}` }) : 'ok',
    );
    const run = launch(tasks(1), '--approve', 'glob');
    const { page, press, shows } = await visit(link);
    await shows('task 0 awaiting');
    run.process.kill('SIGKILL');
    await page.getByRole('button', { name: 'Resume' }).waitFor();
    await page.getByLabel('Always').check();
    await press('Allow');
    await page.getByText('goes on once it is resumed').waitFor();
    await page.getByText('Answered, and waits for Resume').waitFor();
    expect((await work.run(['status', '--json'])).json[0]).not.toHaveProperty('awaiting');
    expect((await work.run(['resume'])).status).toBe(0);
  });

  it('leads from a blocked task to the one that must be retried, and offers no retry that would end at once', async () => {
    let isDown = true;
    const { link, launch } = await setUpDashboard(() => (isDown ? { status: 400 } : 'ok'));
    await launch([
      { label: 'first', prompt: 'a' },
      { label: 'next', prompt: 'b', after: 'first' },
    ]).done;
    const { row, detail, press, shows } = await visit(link);
    await row('next').click();
    const hint = detail.getByText('It runs once a retry');
    await hint.waitFor();
    expect(await detail.getByRole('button', { name: 'Retry' }).count()).toBe(0);
    await hint.getByRole('link', { name: 'first' }).click();
    isDown = false;
    await press('Retry');
    await shows('first completed', 'next completed');
  });

  it('tells a whole run, or one child', async () => {
    const finish = deferred();
    const { link, launch } = await setUpDashboard(() => ({ text: 'ok', until: finish.promise }));
    const run = launch(tasks(2), '--ordered');
    const { page, row, shows, press, dialog, detail } = await visit(link);
    await shows('task 0 running', 'task 1 running');
    await row('task 1').click();
    for (const [button, text, told] of [
      ['Tell all', 'Use euros', 'Told 2 children.'],
      ['Tell', 'And be brief', 'Told 1 child.'],
    ]) {
      await press(button);
      await dialog.getByLabel('Correction').fill(text);
      await press('Send it');
      await page.getByText(told).waitFor();
    }
    finish.resolve();
    expect((await run.done).json.map(({ told }) => told)).toEqual([['Use euros'], ['Use euros', 'And be brief']]);
    await detail.getByText('And be brief').waitFor();
  });

  it("shows a batch's progress", async () => {
    const vendor = mockBatches(
      inBatches(() => 'ok'),
      { isHeld: true },
    );
    const { link, launch, work } = await setUpDashboard(() => 'ok', {}, vendor.handle);
    const run = launch(tasks(3), '--tier', 'batch');
    const { page, row, shows, press } = await visit(link);
    await eventually(() => vendor.batches.length).toBe(1);
    vendor.run(vendor.batches[0], 2);
    await page.getByText(/has finished 2 of 3/).waitFor();
    await row('task 0').getByText('Waits for a batch').waitFor();
    await press('Pause');
    await page.getByText('2 of 3 had finished when the run stopped.').waitFor();
    await run.done;
    vendor.run(vendor.batches[0]);
    work.start(['resume']);
    await shows('task 0 completed', 'task 1 completed', 'task 2 completed');
    await page.getByRole('progressbar').waitFor({ state: 'detached' });
  });

  it("puts a reduce's answer first, and says what it lacks", async () => {
    const finish = deferred();
    const { link, launch } = await setUpDashboard(({ prompt }) =>
      prompt === 'bad'
        ? { status: 400 }
        : { text: prompt === 'good' ? 'fine' : '# Report\n\nAll is well.', until: finish.promise },
    );
    launch([{ prompt: 'good' }, { prompt: 'bad' }], '--reduce', 'Sum up');
    const { page } = await visit(link);
    await page.getByText('Waits for all the other tasks').waitFor();
    finish.resolve();
    const answer = page.getByRole('region', { name: 'Answer' });
    await eventually(() => answer.innerText()).toMatch(/^It lacks 1 task that failed.\s+# Report\n\nAll is well.$/);
  });
});
