import { expect, it } from 'vitest';
import { startRedis, startWorker } from '../../../support/cluster.js';
import { shellModel } from '../../../support/edits.js';
import { temporaryFolder } from '../../../support/runtime.js';
import { git } from '../../../support/workspace.js';
import { commitFiles, eventually, setUpDashboard } from '../support.js';
import { useBrowser } from './browser.js';

const visit = useBrowser();

it("shows a remote child's worker, as text, in its row and its details, and finds it by that name", async () => {
  const { url } = await startRedis();
  const { link, launch, model } = await setUpDashboard(() => 'done', {
    providers: { fleet: { type: 'cluster', url } },
  });
  const name = '<b>rack-2</b>';
  await startWorker(url, { models: { default: { baseUrl: model.url, model: 'mock' } } }, { name });
  const { page, row, shows, detail } = await visit(link);
  launch([{ prompt: 'far', provider: 'fleet' }, { prompt: 'near' }]);
  await shows('far completed', 'near completed');
  expect(await row('far').textContent()).toContain(name);
  expect(await row('near').textContent()).not.toContain('rack');

  await row('far').click();
  await detail.getByText(name).waitFor();
  await page.getByRole('searchbox').fill('rack-2');
  await shows('far completed');
});

it("shows a worker's transcript and its patch, before and after that is merged", async () => {
  const { url } = await startRedis();
  const sandbox = 'full-access';
  const script = shellModel(() => 'echo "<b>né</b>" > list; echo more > added; echo ran there');
  const { link, launch, model, work } = await setUpDashboard(script, {
    sandbox,
    providers: { fleet: { type: 'cluster', url } },
  });
  commitFiles(work, { list: 'first\n' });
  const cwd = temporaryFolder();
  git(cwd, 'clone', work.cwd, '.');
  await startWorker(url, { cwd, sandbox, models: { default: { baseUrl: model.url, model: 'mock' } } });
  const { json } = await launch([{ prompt: 'far', provider: 'fleet', isolation: 'worktree' }]).done;
  expect(json[0].artifacts).toContainEqual({ type: 'patch', diff: expect.any(String) });

  const { page, row, detail } = await visit(link);
  await row('far').click();
  await detail.getByText('bash', { exact: true }).click();
  await detail.getByText(/^ran there/).waitFor();
  await page.getByRole('tab', { name: 'changes' }).click();
  await detail.getByText('Not merged. Its edits are in a patch.').waitFor();
  const diff = () => detail.locator('.diff :is(.added, .removed)').allTextContents();
  await eventually(diff).toEqual(['+more', '-first', '+<b>né</b>']);

  const [{ commit }] = (await work.run(['merge', '--into', 'out', '--json'])).json;
  await detail.getByText(`Merged into out as ${commit.slice(0, 10)}`).waitFor();
  expect(await diff()).toEqual(['+more', '-first', '+<b>né</b>']);
});
