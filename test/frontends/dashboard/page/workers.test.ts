import { expect, it } from 'vitest';
import { startRedis, startWorker } from '../../../support/cluster.js';
import { setUpDashboard } from '../support.js';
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
