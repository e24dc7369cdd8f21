import { test } from 'vitest';
import { realProject, SUM, TIMEOUT } from './support.js';

test('a pnpm workspace, whose test reaches its own package through an installed one', TIMEOUT, async () => {
  const { expectOnlyRightEditLands, shell } = await realProject(['pnpm'], {
    '.gitignore': 'node_modules\n*.tgz\npnpm-lock.yaml\n',
    'pnpm-workspace.yaml': 'packages: [core, app]\n',
    'package.json': '{ "private": true, "scripts": { "test": "pnpm -r test" } }',
    'core/package.json': '{ "name": "core", "version": "1.0.0" }',
    'core/index.js': 'exports.add = (a, b) => a + b;\n',
    'vendor/package/package.json':
      '{ "name": "runner", "version": "1.0.0", "bin": "run.js", "peerDependencies": { "core": "*" } }',
    'vendor/package/run.js': '#!/usr/bin/env node\nrequire("assert").equal(require("core").add(1, 2), 3);\n',
    'app/package.json': JSON.stringify({
      name: 'app',
      scripts: { test: 'runner' },
      dependencies: { core: 'workspace:*', runner: 'file:../runner.tgz' },
    }),
  });
  shell('tar -czf runner.tgz -C vendor package && pnpm install --offline');
  await expectOnlyRightEditLands({ ...SUM, file: 'core/index.js', check: 'pnpm test' });
});
