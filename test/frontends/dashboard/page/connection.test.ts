import { describe, expect, it } from 'vitest';
import { deferred } from '../../../../src/util/deferred.js';
import { never } from '../../../support/runtime.js';
import { eventually, setUpDashboard, startUi } from '../support.js';
import { useBrowser } from './browser.js';

describe('when a process ends', () => {
  const visit = useBrowser();

  it.each(['the same', 'another'])('keeps the open child and the draft when ui restarts on %s port', async (port) => {
    const { link, launch, ui, work, origin } = await setUpDashboard(() => ({ text: 'So far', until: never }));
    launch([{ prompt: 'ann', continuable: true }]);
    const { page, row, box, press, detail } = await visit(link);
    await row('ann').click();
    await detail.getByText('So far').waitFor();
    await box.fill('A draft');
    ui.process.kill('SIGKILL');
    await page.getByText('Start offshoot ui again').waitFor();
    await page.getByText('was running').waitFor();
    await press('Send');
    await page.getByText('The dashboard did not answer').waitFor();

    const again = await startUi(work, ...(port === 'another' ? [] : ['--port', new URL(origin).port]));
    if (port === 'the same') await page.getByText('no valid token').waitFor();
    await page.getByRole('textbox', { name: 'The new link' }).fill(again.link);
    await press('Connect');
    await page.locator('.overview').getByText('running', { exact: true }).waitFor();
    await detail.getByText('So far').waitFor();
    expect(await box.inputValue()).toBe('A draft');
    await eventually(() => page.url()).toMatch(new RegExp(`^${again.origin}/#run=\\w+&child=[\\w-]+$`));
  });

  it('has the final state and the whole answer after run --ui has gone', async () => {
    const finish = deferred();
    const { launch } = await setUpDashboard(() => ({ text: 'The answer', until: finish.promise }));
    const run = launch([{ prompt: 'a' }], '--ui');
    let printed = '';
    run.process.stderr.on('data', (part) => {
      printed += part;
    });
    await run.printed(/&run=\w+\s/, 'stderr');
    const { page, row, shows, detail } = await visit(/http:\S+/.exec(printed)[0]);
    await row('a').click();
    await detail.getByText('The answer').waitFor();
    finish.resolve();
    expect((await run.done).status).toBe(0);

    await page.getByText('The dashboard has closed').waitFor();
    await shows('a completed');
    expect(await page.locator('.overview .badge').textContent()).toBe('ended');
    expect(await detail.getByRole('log').innerText()).toMatch(/The answer\s+completed after/);
  });

  it('claims no time for a child whose process was killed', async () => {
    const { link, launch } = await setUpDashboard(() => ({ until: never }));
    const run = launch([{ prompt: 'a' }]);
    const { row, shows, detail } = await visit(link);
    await shows('a running');
    run.process.kill('SIGKILL');
    await shows('a suspended');
    await row('a').click();
    await eventually(() => detail.locator('.meters').innerText()).toMatch(/Time\s+unknown/);
  });
});
