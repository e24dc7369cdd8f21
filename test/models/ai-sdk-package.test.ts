import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { resolveConfig } from '../../src/config/resolve.js';
import { modelSchema } from '../../src/config/schema.js';
import { packageProblem } from '../../src/models/ai-sdk-package.js';

const problemOf = (name: string) => packageProblem(modelSchema.parse({ api: 'ai-sdk', model: 'mock', package: name }));

/** Installs a package that exports nothing to `require`, and finds it. */
function importOnly(source: string): string {
  const folder = mkdtempSync(join(tmpdir(), 'offshoot-package-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const root = join(folder, 'node_modules/@acme/models');
  mkdirSync(root, { recursive: true });
  const exports = { '.': { types: './index.d.ts', import: { default: './index.mjs' } } };
  writeFileSync(join(root, 'package.json'), JSON.stringify({ exports }));
  writeFileSync(join(root, 'index.mjs'), source);
  const models = { default: { api: 'ai-sdk', model: 'mock', package: '@acme/models' } } as const;
  return resolveConfig({ cwd: folder, models }).models.default.package;
}

test.each(['@ai-sdk/anthropic', 'ai-sdk-anthropic-v4', 'ai-sdk-openai-v4'])('%s loads', async (name) => {
  expect(await problemOf(name)).toBeUndefined();
});

test('a package for `import` only loads', async () => {
  expect(await problemOf(importOnly("export default { specificationVersion: 'v4' };"))).toBeUndefined();
});

test('a package that is missing, broken or too old says so', async () => {
  expect(await problemOf('@ai-sdk/absent')).toContain('install it');
  expect(await problemOf(importOnly("throw new Error('Out of order');"))).toContain('Out of order');
  expect(await problemOf(importOnly("export default { specificationVersion: 'v2' };"))).toContain('specification v2');
});
