import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { toEnvironment } from '../../../src/process/outer.js';
import { call, provider, setUp, temporaryFolder } from '../../support/runtime.js';
import { calls, recite, subagent } from '../../support/script.js';
import { startSite } from '../../support/sites.js';

const policyOf = async (runtime, task) =>
  (await runtime.history((await runtime.start('spawn', task)).id))[0].descriptor.profile.policy;

test('with no hosts there is no web_fetch, and nothing of a network in the policy or the tools', async () => {
  const { runtime, run, model } = await setUp(() => 'Done.', { delegate: true });
  await run('Go.');
  expect(model.requests[0].raw).not.toMatch(/network|web_fetch/);
  expect(await policyOf(runtime, { prompt: 'Go.', network: [] })).not.toHaveProperty('network');
  await expect(run({ prompt: 'Go.', network: ['a.test'] })).rejects.toThrow(/a.test is beyond .* none.*--network/);
});

test("a task narrows the config's list, and so does an Offshoot around this one", async () => {
  const policy = {
    sandbox: 'read-only',
    toolFilter: {},
    delegate: false,
    maxDepth: 3,
    network: ['*.a.test', 'localhost'],
  };
  for (const [name, value] of Object.entries(toEnvironment({ depth: 1, policy }))) vi.stubEnv(name, value);
  const { runtime } = await setUp(() => 'Done.', { network: ['*:443'] });
  expect((await policyOf(runtime, { prompt: 'Go.' })).network).toEqual(['*.a.test:443']);
  expect((await policyOf(runtime, { prompt: 'Go.', network: 'X.a.test:443' })).network).toEqual(['x.a.test:443']);
  await expect(policyOf(runtime, { prompt: 'Go.', network: ['x.a.test'] })).rejects.toThrow('beyond');
});

test("a model can narrow its child's list but not widen it, and the child's refusals reach the task's result", async () => {
  const [a, b] = [await startSite(), await startSite()];
  const { run } = await setUp(
    (request) => {
      if (request.step > 0) return recite(request);
      if (request.prompt === 'Narrow.') return call('web_fetch', { url: a.url });
      return calls(subagent('Narrow.', { network: ['a.test'] }), subagent('Wide.', { network: [b.host] }));
    },
    { delegate: true, network: ['a.test', a.host, b.host] },
  );
  const result = await run({ prompt: 'Go.', network: ['a.test', a.host] });
  expect(result.output).toMatch(new RegExp(`Denied: ${a.host}.*${b.host} is beyond`, 's'));
  expect(result).toMatchObject({ refusedHosts: [a.host], artifacts: [] });
  expect([...a.requests, ...b.requests]).toEqual([]);
});

test('a provider that cannot honour the list refuses the task, unless the task gives it up', async () => {
  const { runtime } = await setUp(() => '', {
    network: ['*'],
    providers: { dsh: { type: 'dsh-sdk', sandbox: 'provider-managed' } },
  });
  runtime.registerProvider(provider('own', async () => ({ output: 'Done.' })));
  for (const name of ['own', 'dsh'])
    await expect(runtime.start(name, { prompt: 'Go.' })).rejects.toThrow('does not support network');
  expect((await (await runtime.start('own', { prompt: 'Go.', network: [] })).result).output).toBe('Done.');
});

test.each(['module', 'object'])("the user's own web_fetch, as a %s, takes the place of ours", async (kind) => {
  const tool = "{ name: 'web_fetch', description: 'Mine', execute: () => 'mine' }";
  const module = join(temporaryFolder({ 'tools.mjs': `export default [${tool}]` }), 'tools.mjs');
  const tools = kind === 'module' ? [module] : (await import(module)).default;
  const { run, model } = await setUp((request) => (request.step ? recite(request) : call('web_fetch')), {
    tools,
    network: ['a.test'],
  });
  expect((await run('Go.')).output).toBe('mine');
  expect(model.requests[0].tools.filter((name) => name === 'web_fetch')).toHaveLength(1);
});
