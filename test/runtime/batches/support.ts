import { expect, onTestFinished } from 'vitest';
import { mockBatches } from '../../support/mock-batches.mjs';
import { inBatches, startMockModel } from '../../support/mock-model.js';
import { collect, openRuntime, temporaryFolder } from '../../support/runtime.js';
import { eventually } from '../../support/script.js';

export const APIS = ['anthropic', 'openai-chat', 'openai-responses'];
/** So that a token of input costs a millionth of a dollar in a batch, and one of output ten. */
const PRICE = { input: 2, output: 20 };

export async function startVendor(script, options = {}) {
  const vendor = mockBatches(inBatches(script), options);
  const model = await startMockModel(script, vendor.handle);
  onTestFinished(() => model.close());
  return {
    vendor,
    model,
    sizes: () => vendor.batches.map(({ requests }) => requests.length),
    billed: () => vendor.served.reduce((sum, { usage }) => sum + usage.input + 10 * usage.output, 0) / 1e6,
    sent: (count = 1) => eventually(() => expect(vendor.batches).toHaveLength(count)),
  };
}

export async function setUpBatches(
  api,
  script,
  { vendor: options = {}, model: settings = {}, files = {}, ...overrides } = {},
) {
  const started = await startVendor(script, options);
  const cwd = temporaryFolder(files);
  const models = { default: { api, baseUrl: started.model.url, model: 'mock', price: PRICE, ...settings } };
  const config = { cwd, models, tier: 'batch', ...overrides };
  const runtime = await openRuntime(config);
  const runAll = async (tasks, options?) => collect(runtime.resume((await runtime.submit(tasks, options)).run));
  return { ...started, cwd, config, runtime, runAll };
}
