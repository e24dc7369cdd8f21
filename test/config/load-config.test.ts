import { join } from 'node:path';
import { expect, it, onTestFinished, vi } from 'vitest';
import { trust } from '../../src/config/discover.js';
import { createRuntime, loadConfig } from '../../src/index.js';
import { project } from '../support/cli.js';

function setUp(files = {}) {
  const { cwd, home } = project({
    '~/.config/offshoot/offshoot.yaml': 'concurrency: 2\nbudget: { maxSteps: 5 }',
    'offshoot.yaml': 'concurrency: 3\nmodels: { default: { baseUrl: "http://127.0.0.1:1/v1", model: theirs } }',
    ...files,
  });
  vi.stubEnv('HOME', home);
  vi.stubEnv('XDG_CONFIG_HOME', undefined);
  return cwd;
}

it("uses a folder's config only if the folder is trusted or the file is named", async () => {
  const cwd = setUp();
  await expect(loadConfig({ cwd })).rejects.toMatchObject({
    code: 'UNAUTHORIZED',
    message: expect.stringContaining(join(cwd, 'offshoot.yaml')),
  });
  expect(await loadConfig({ cwd, file: false })).toMatchObject({ concurrency: 2 });
  expect(await loadConfig({ cwd, file: 'offshoot.yaml' })).toMatchObject({ concurrency: 3 });
  trust(cwd);
  expect(await loadConfig({ cwd })).toMatchObject({ concurrency: 3, budget: { maxSteps: 5 } });
});

it('lays overrides over the files, and gives what a runtime takes', async () => {
  const overrides = { model: 'mine', maxWait: '1h', budget: { timeout: '2m' } };
  const config = await loadConfig({ cwd: setUp(), file: 'offshoot.yaml', overrides });
  expect(config).toMatchObject({ maxWait: 3_600_000, budget: { maxSteps: 5, timeout: 120_000 } });
  expect(config.models.default).toMatchObject({ model: 'mine', baseUrl: 'http://127.0.0.1:1/v1' });
  const runtime = await createRuntime({ ...config, delegate: true });
  onTestFinished(() => runtime.close());
  expect(await runtime.plan({ prompt: 'x' })).toMatchObject({ provider: 'spawn' });
});

it('refuses a mistake in a file with its line, and a misspelt override', async () => {
  const cwd = setUp({ 'bad.yaml': 'delegate: true\nconcurency: 1' });
  await expect(loadConfig({ cwd, file: 'bad.yaml' })).rejects.toThrow('bad.yaml:2: Unknown key "concurency"');
  await expect(loadConfig({ cwd, file: false, overrides: { sandbx: 'read-only' } })).rejects.toThrow('"sandbox"');
});
