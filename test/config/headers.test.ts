import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { resolveConfig } from '../../src/config/resolve.js';
import { secretsOf } from '../../src/config/secrets.js';
import { scene } from '../frontends/cli/support.js';
import { call, openRuntime, setUp } from '../support/runtime.js';

afterEach(() => vi.unstubAllEnvs());

const withHeaders = (headers: object, more = {}) => ({ models: { default: { model: 'mock', headers, ...more } } });
const variable = (name: string) => `\${${name}}`;

test.each([
  [{ 'api-key: swordfish': '' }, 'Header 1 needs a name'],
  [{ 'api-key': 'sword\nfish' }, 'api-key: Expected one line'],
  [{ 'X-Title': 'sword → fish' }, 'Latin-1'],
  [{ 'X-Version': 2 }, 'put the value in quotes'],
  [{ 'Content-Length': '1' }, 'sets this header itself'],
  [{ 'api-key': 'sword', 'API-Key': 'fish' }, 'given twice'],
])('%j is refused, in words that hold no value', (headers, words) => {
  expect(() => resolveConfig(withHeaders(headers))).toThrow(words);
  expect(() => resolveConfig(withHeaders(headers))).not.toThrow(/sword|fish/);
});

test('keys and variables are redacted, and ordinary text is not', () => {
  vi.stubEnv('TENANT', 'swordfish');
  vi.stubEnv('USER', 'margaret');
  const headers = {
    Authorization: 'Bearer correcthorse',
    'X-Gate': 'id 4f9a01c277be',
    'X-Tenant': `of ${variable('TENANT')}`,
    'X-User': variable('USER'),
    'X-Title': 'my little application',
    'HTTP-Referer': 'https://app2.example.com',
  };
  const others = secretsOf(resolveConfig());
  const secrets = secretsOf(resolveConfig(withHeaders(headers))).filter((secret) => !others.includes(secret));
  expect(secrets.sort()).toEqual(['4f9a01c277be', 'correcthorse', 'swordfish']);
});

test("values are sent, and reach neither the store, the output nor a child's tools", async () => {
  const calls = [
    { name: 'read_file', args: { path: 'c.json' } },
    { name: 'bash', args: { command: 'env' } },
  ];
  const { run, write, model, cwd } = await scene({}, ({ results }) =>
    results.length > 0 ? results.join() : { calls },
  );
  write('c.json', withHeaders({ 'X-Pin': 'zq7x', 'X-Gate': `Bearer ${variable('GATE')}` }, { baseUrl: model.url }));
  const flags = ['-p', 'x', '--config', 'c.json', '--sandbox', 'full-access', '--json'];
  const outputs = [];
  for (const more of [[], ['--dry-run']])
    outputs.push(await run(['run', ...flags, ...more], { env: { GATE: 'jv9k\n' } }));
  expect(model.requests[0]?.headers).toMatchObject({ 'x-pin': 'zq7x', 'x-gate': 'Bearer jv9k' });
  expect(outputs[0]?.json[0].output).toContain('PATH=');
  const state = join(cwd, '.offshoot');
  const stored = readdirSync(state).flatMap((name) =>
    name.startsWith('store') ? readFileSync(join(state, name), 'latin1') : [],
  );
  expect(stored.join()).toContain('X-Pin');
  expect([...stored, ...outputs.map(({ stdout, stderr }) => stdout + stderr)].join().match(/zq7x|jv9k/)).toBeNull();
});

test.each([
  [undefined, 'header X-Gate needs the variable GATE, which is not set'],
  ['sword\nfish', 'header X-Gate needs its variable to hold one line'],
])('with %j in its variable, the task fails before any call', async (value, words) => {
  vi.stubEnv('GATE', value);
  const { run, model } = await setUp(() => 'Done.', { model: { headers: { 'X-Gate': variable('GATE') } } });
  expect(await run('x')).toMatchObject({ stopReason: 'error', diagnostic: expect.stringContaining(words) });
  expect(model.requests).toEqual([]);
});

test("a child's own children are sent the headers too", async () => {
  const { run, model } = await setUp(
    ({ prompt, step }) =>
      prompt === 'lead' && step === 0 ? call('subagent', { description: 'd', prompt: 'help' }) : 'Done.',
    { delegate: true, model: { headers: { 'X-Pin': 'one' } } },
  );
  await run('lead');
  expect(model.requests.map(({ headers }) => headers['x-pin'])).toEqual(['one', 'one', 'one']);
});

test.each([
  ['has new values', {}, { stopReason: 'completed' }, ['old', 'new']],
  ['names another model on that server', { model: 'other' }, { stopReason: 'completed' }, ['old', 'new']],
  [
    'names another model and server',
    { model: 'other', baseUrl: 'https://llm.example.com/v1' },
    { code: 'NOT_RESUMABLE', message: expect.stringContaining('(X-Pin) whose values are not stored') },
    ['old'],
  ],
])('a later turn, under a config that %s', async (_, change, ending, sent) => {
  const { runtime, model, config } = await setUp(() => 'Done.', { model: { headers: { 'X-Pin': 'old' } } });
  const { id } = await (await runtime.startContinuable('spawn', { prompt: 'x' })).result;
  await runtime.suspend();
  const later = await openRuntime({ ...config, ...withHeaders({ 'X-Pin': 'new' }, { baseUrl: model.url, ...change }) });
  const turn = later.followup(id, 'More.').then(({ result }) => result);
  expect(await turn.catch((error) => error)).toMatchObject(ending);
  expect(model.requests.map(({ headers }) => headers['x-pin'])).toEqual(sent);
});

test('--base-url takes the headers along only to their own server', async () => {
  const [own, other] = [await scene(), await scene()];
  own.write('c.json', withHeaders({ 'X-Pin': 'one' }, { baseUrl: own.model.url }));
  for (const { model } of [own, other])
    await own.run(['run', '-p', 'x', '--config', 'c.json', '--base-url', model.url]);
  expect([own, other].map(({ model }) => model.requests.map(({ headers }) => headers['x-pin']))).toEqual([
    ['one'],
    [undefined],
  ]);
});
