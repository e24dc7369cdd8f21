import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { describe, expect, it, onTestFinished } from 'vitest';
import { deferred } from '../../../../src/util/deferred.js';
import { call, never, openRuntime, provider, tasks } from '../../../support/runtime.js';
import { eventually, setUpDashboard } from '../support.js';
import { useBrowser } from './browser.js';

const delegating =
  (aide) =>
  ({ prompt, step }) => {
    if (prompt === 'lead') return step === 0 ? call('subagent', { description: 'aide', prompt: 'help' }) : 'led';
    return prompt === 'help' ? aide : { status: 400, error: 'no such luck' };
  };
const TEAM = [{ prompt: 'lead', delegate: true }, { prompt: 'fails' }];

describe('the page, in Chromium', () => {
  const visit = useBrowser();

  it('follows a run from before it starts: the tree, the bars, the spending and a transcript as it streams', async () => {
    const finish = deferred();
    const aide = { text: 'Half way', until: finish.promise, usage: { input: 40_000, output: 0 } };
    const { link, launch } = await setUpDashboard(delegating(aide));
    const { page, row, shows, detail } = await visit(link);
    await page.getByText('No runs yet').waitFor();
    expect(page.url()).not.toContain('token');

    launch(TEAM, '--run-tokens', '400000');
    await shows('lead waiting', 'aide running', 'fails error');
    await page.getByRole('heading', { name: '1 running' }).waitFor();
    await eventually(() => page.title()).toBe('1 running · Offshoot');
    expect(await row('aide').getAttribute('aria-level')).toBe('2');
    await row('aide').click();
    await detail.locator('.streaming', { hasText: 'Half way' }).waitFor();

    finish.resolve();
    await shows('lead completed', 'aide completed', 'fails error');
    await detail.getByText(/completed after/).waitFor();
    expect(await detail.getByText('Half way').count()).toBe(1);
    await page.getByRole('heading', { name: /tokens 1\d% of 400k/ }).waitFor();
    const bars = await row('lead')
      .locator('.bar')
      .evaluateAll((all) => all.map((bar) => bar.classList[1]));
    expect(bars).toEqual(['queued', 'running', 'waiting', 'running']);
    const colour = (label) =>
      row(label)
        .locator('.bar.running')
        .evaluate((bar) => getComputedStyle(bar).backgroundColor);
    expect(await colour('aide')).not.toBe(await colour('fails'));

    await row('lead').click();
    await detail.getByText('subagent', { exact: true }).click();
    await detail
      .locator('.call')
      .getByText(/Half way/)
      .waitFor();
  });

  it('filters, searches, folds and moves by keyboard, and keeps its place and theme over a reload', async () => {
    const { link, launch } = await setUpDashboard(delegating('helped'));
    await launch(TEAM).done;
    const { page, shows, press, detail } = await visit(link);
    const all = ['lead completed', 'aide completed', 'fails error'];
    const keys = async (...names: string[]) => {
      for (const name of names) await page.keyboard.press(name);
    };
    await press('error 1');
    await shows('fails error');
    await press('error 1');
    await keys('/');
    await page.keyboard.type('HELPED');
    await shows('lead completed', 'aide completed');

    await keys('ControlOrMeta+a', 'Backspace', 'Escape', 'ArrowDown', 'ArrowLeft');
    await shows('lead completed', 'fails error');
    await keys('ArrowRight');
    await shows(...all);
    await keys('End');
    await detail.getByText(/no such luck/).waitFor();
    expect(await detail.locator('.meters').innerText()).toMatch(/Steps\s+0 \/ 100/);

    const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    const light = await background();
    await press('Dark theme');
    await page.reload();
    await detail.getByRole('heading', { name: 'fails' }).waitFor();
    expect(await background()).not.toBe(light);
  });

  it('zooms to the time that is dragged over on a chart', async () => {
    const { link, launch } = await setUpDashboard(() => 'ok');
    await launch([{ prompt: 'a' }]).done;
    const { page, press } = await visit(link);
    const chart = page.getByRole('img', { name: 'tokens over time' });
    const bar = () => page.locator('.bar.running').getAttribute('style');
    const whole = await bar();
    await chart.dragTo(chart, { sourcePosition: { x: 200, y: 30 }, targetPosition: { x: 350, y: 30 }, steps: 4 });
    await page.getByText('Reset zoom').waitFor();
    await eventually(() => page.locator('.track').last().innerHTML()).not.toContain(whole);
    await press('Reset zoom');
    await eventually(bar).toBe(whole);
  });

  it('messages a child that @ offers, interrupts it, kills it, and retries a failure', async () => {
    let isBroken = true;
    const { link, launch } = await setUpDashboard(({ prompt }) => {
      if (prompt === 'flaky' && isBroken) return { status: 400 };
      return prompt === 'think hard' ? { text: 'Thinking', until: never } : 'ok';
    });
    await launch([{ prompt: 'ann', continuable: true }, { prompt: 'bob', continuable: true }, { prompt: 'flaky' }])
      .done;
    const { page, row, shows, press, detail } = await visit(link);
    await shows('ann completed', 'bob completed', 'flaky error');
    await page.keyboard.type('@');
    await eventually(() => page.getByRole('option').locator('bdi').allTextContents()).toEqual(['ann', 'bob']);
    await page.keyboard.type('a\n@nobody hello\n');
    await page.getByText('No continuable child has that name').waitFor();
    await page.keyboard.press('ControlOrMeta+a');
    await page.keyboard.type('@bob think hard\n');
    await detail.getByText('Thinking').waitFor();

    await press('Interrupt');
    await shows('ann completed', 'bob aborted', 'flaky error');
    await press('Kill');
    await press('Kill it');
    await row('bob').getByTitle('Takes messages').waitFor({ state: 'detached' });

    isBroken = false;
    await row('flaky').click();
    await detail.getByRole('heading', { name: 'flaky' }).waitFor();
    await press('Retry');
    await shows('ann completed', 'bob aborted', 'flaky completed');
  });

  it("keeps a model's text as text: no script runs, and no image loads", async () => {
    const markup = '<img src="/seen.png" onerror="window.ran=1"><script>window.ran=1</script> ![](/seen.png)';
    const { link, launch, origin } = await setUpDashboard(({ step }) =>
      step === 0
        ? { text: markup, reasoning: markup, ...call('read_file', { path: markup }) }
        : { status: 400, error: markup },
    );
    await launch([{ prompt: markup, label: markup }]).done;
    const { page, rows, detail, requests } = await visit(link);
    await rows.click();
    await detail.locator('summary').click();

    expect(await detail.getByRole('log').getByText(markup, { exact: true }).count()).toBe(3);
    expect(await page.locator('body script, img:not([src="/icon.svg"])').count()).toBe(0);
    expect(await page.evaluate('window.ran')).toBeUndefined();
    expect(requests.filter((url) => !url.startsWith(origin) || url.includes('seen'))).toEqual([]);
  });

  it('catches up after its connection was cut', async () => {
    const finish = deferred();
    const { link, launch, origin } = await setUpDashboard(() => ({ text: 'ok', until: finish.promise }));
    const sockets = new Set();
    let isCut = false;
    const relay = createServer((socket) => {
      if (isCut) return void socket.destroy();
      const upstream = connect(Number(new URL(origin).port), '127.0.0.1');
      for (const each of [socket, upstream]) sockets.add(each.on('error', () => {}));
      socket.pipe(upstream).pipe(socket);
    });
    await once(relay.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void relay.close());
    const run = launch([{ prompt: 'a' }]);
    const { page, shows } = await visit(link.replace(origin, `http://127.0.0.1:${relay.address().port}`));
    await shows('a running');

    isCut = true;
    for (const socket of sockets) socket.destroy();
    await page.getByText('cannot be reached').waitFor();
    finish.resolve();
    await run.done;
    isCut = false;
    await shows('a completed');
    expect(await page.getByText('cannot be reached').count()).toBe(0);
  });

  it('holds 10,000 children with only the rows in view, and finds the last', async () => {
    const { link, work } = await setUpDashboard(() => 'ok');
    const runtime = await openRuntime({ cwd: work.cwd });
    runtime.registerProvider(provider('idle', () => never));
    await runtime.submit(tasks(10_000, { provider: 'idle' }));
    const { page, rows, row, shows } = await visit(link);
    await page.getByText('10,000 tasks').waitFor();
    expect(await rows.count()).toBeLessThan(60);

    await page.getByRole('tree').press('End');
    await row('task 9999').waitFor();
    expect(await rows.count()).toBeLessThan(60);
    await page.getByRole('searchbox').fill('task 7654');
    await shows('task 7654 suspended');
  });

  it('scrolls along with a long run, until the reader takes over', async () => {
    const { link, work } = await setUpDashboard(() => 'ok');
    const runtime = await openRuntime({ cwd: work.cwd });
    runtime.registerProvider(
      provider('quick', async ({ prompt }) => (prompt === 'task 250' ? never : { output: 'ok' })),
    );
    const run = runtime.createRun();
    await Promise.all(tasks(300).map((task) => run.start('quick', task)));
    const { page, row } = await visit(link);
    await row('task 250').waitFor();
    await page.getByRole('tree').press('Home');
    await row('task 0').waitFor();
    expect(await page.getByRole('button', { name: 'Follow' }).getAttribute('aria-pressed')).toBe('false');
  });

  it("shows a client as the root of its children's tree", async () => {
    const { link, work, model } = await setUpDashboard(() => 'ok');
    const runtime = await openRuntime({ cwd: work.cwd, models: { default: { baseUrl: model.url, model: 'mock' } } });
    const client = await runtime.attach({ label: 'editor' });
    await client.call('subagent', { description: 'aide', prompt: 'help' });
    const { page, shows } = await visit(link);
    await shows('editor ', 'aide completed');
    await page
      .getByRole('main')
      .getByText(/^1 task ·/)
      .waitFor();
  });

  it('asks for the link when it has no valid token, and takes one that is pasted', async () => {
    const { origin, link } = await setUpDashboard(() => 'ok');
    const { page } = await visit(origin);
    await page.getByText('no valid token').waitFor();
    await page.evaluate((address) => location.assign(address), link);
    await page.getByText('No runs yet').waitFor();
  });
});
