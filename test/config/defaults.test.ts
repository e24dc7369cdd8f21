import { expect, it } from 'vitest';
import { resolveConfig } from '../../src/config/resolve.js';
import { GUARDS } from '../../src/contract/budget.js';
import { scene } from '../frontends/cli/support.js';
import { call, setUp } from '../support/runtime.js';
import { calls, parts, recite, subagent } from '../support/script.js';

it('with no settings, children are read-only, do not delegate, and are guarded against runaways', () => {
  expect(resolveConfig()).toMatchObject({ sandbox: 'read-only', delegate: false, maxDepth: 3, concurrency: 16 });
  expect(GUARDS).toEqual({ maxSteps: 100, tokens: 5_000_000, timeout: 1_800_000, memoryMb: 512, children: 1000 });
});

it('with no budget, a child that loops is stopped after 100 steps', async () => {
  const { run } = await setUp(({ step }) => call('glob', { pattern: `*.${step}` }));
  expect(await run('loop')).toMatchObject({ stopReason: 'max-steps', usage: { steps: 100 } });
});

it.each([
  [{}, true],
  [{ threads: 'fresh' }, false],
])('with %j, it is %s that a child may see what another left in a tools module', async (settings, isShared) => {
  const tools = `let calls = 0;
    export default [{ name: 'count', description: 'd', parameters: { type: 'object' }, execute: () => String(++calls) }];`;
  const { run } = await setUp(({ results }) => results[0] ?? call('count', {}), {
    ...settings,
    files: { 'tools.mjs': tools },
    tools: ['tools.mjs'],
    concurrency: 1,
  });
  const counts = [];
  for (let child = 0; child < 6; child++) counts.push((await run('x')).output);
  expect(counts.some((count) => count !== '1')).toBe(isShared);
});

it("the user's own file is found under XDG_CONFIG_HOME", async () => {
  const { run, home, flags } = await scene({ '~/elsewhere/offshoot/offshoot.yaml': 'budget: { maxSteps: 7 }' });
  const env = { XDG_CONFIG_HOME: `${home}/elsewhere` };
  const { json } = await run(['run', '-p', 'x', '--dry-run', '--json', ...flags], { env });
  expect(json).toMatchObject([{ budget: { maxSteps: 7 } }]);
});

it("with no budget, a child is stopped by its own five million tokens, and not by its children's", async () => {
  const usage = { input: 10, output: 2_000_000 };
  const { run } = await setUp(
    parts({
      lead: [calls(subagent('spender 1'), subagent('spender 2')), recite],
      spender: [{ ...call('glob', { pattern: '*' }), usage }],
    }),
    { delegate: true },
  );
  const { stopReason, output, treeUsage } = await run('lead');
  expect([stopReason, output]).toEqual(['completed', expect.stringContaining('token-budget')]);
  expect(treeUsage.outputTokens).toBeGreaterThan(GUARDS.tokens);
});
