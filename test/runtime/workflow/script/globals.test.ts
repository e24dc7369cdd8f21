import { spawnSync } from 'node:child_process';
import { mkdirSync, symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, it } from 'vitest';
import { temporaryFolder } from '../../../support/runtime.js';

it("gives an editor the types of a script's globals", () => {
  const cwd = temporaryFolder({
    'script.mjs': `/// <reference types="offshoot/workflow" />
      export const meta = { name: 'a', description: 'b' };
      const results = await parallel([() => agent.result(args.task, { check: 'true', bestOf: 2, phase: 'One' })]);
      log((await merge(results, { into: 'x' }))[0]?.status, results[0]?.branch, budget.remaining());
      await agent('a', { bestOf: 'two' });`,
  });
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(resolve('.'), join(cwd, 'node_modules/offshoot'));
  const options = '--noEmit --allowJs --checkJs --strict --skipLibCheck --module nodenext --target es2023'.split(' ');
  const { stdout } = spawnSync(resolve('node_modules/.bin/tsc'), [...options, 'script.mjs'], { cwd, encoding: 'utf8' });
  expect(stdout.match(/^\S+\(\d+/gm)).toEqual(['script.mjs(5']);
});
