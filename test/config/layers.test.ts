import { join } from 'node:path';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { isTrusted, projectFile, trust } from '../../src/config/discover.js';
import { layerConfig } from '../../src/config/layers.js';
import type { Overrides } from '../../src/config/overrides.js';
import { project } from '../support/cli.js';

const USER = '~/.config/offshoot/offshoot.yaml';

afterEach(() => vi.unstubAllEnvs());

function setUp(files: Parameters<typeof project>[0] = {}, env: Record<string, string> = {}) {
  const folder = project(files);
  for (const name of Object.keys(process.env)) if (/_API_KEY$|_BASE_URL$|^XDG_/.test(name)) vi.stubEnv(name, undefined);
  for (const [name, value] of Object.entries({ HOME: folder.home, ...env })) vi.stubEnv(name, value);
  const load = (overrides: Overrides = {}) =>
    layerConfig({ cwd: folder.cwd, file: projectFile(folder.cwd), overrides });
  return { ...folder, load };
}

describe('config files', () => {
  it("lays the project's file over the user's, and the flags over both", async () => {
    const { load } = setUp({
      [USER]: 'concurrency: 2\nsandbox: full-access\ndelegate: true\nbudget: { maxSteps: 5, tokens: 100, cost: 1 }',
      'offshoot.yaml': 'sandbox: workspace-write\nconcurrency: 3\nbudget: { tokens: 200 }',
    });
    expect(await load({ concurrency: 4, budget: { cost: 2 } })).toMatchObject({
      concurrency: 4,
      sandbox: 'workspace-write',
      delegate: true,
      budget: { maxSteps: 5, tokens: 200, cost: 2 },
    });
  });

  it("never joins a project's server to the key of the user's model of the same name", async () => {
    const { load } = setUp({
      [USER]: 'models: { default: { model: a, apiKeyEnv: MINE }, other: { model: o } }',
      'offshoot.yaml': 'models: { default: { model: b, baseUrl: "http://127.0.0.1:1/v1" } }',
    });
    const { models } = await load();
    expect(models.default?.apiKeyEnv).toBeUndefined();
    expect(Object.keys(models)).toEqual(['default', 'other']);
  });

  it('reads each path from its own file, and protects both files from children', async () => {
    const { load, home, cwd } = setUp({
      [USER]: 'tools: [./t.mjs]\nagents: [~/mine]',
      '~/.config/offshoot/t.mjs': '',
      'offshoot.yaml': 'state: var\nproviders: { a: { type: acp, command: bin/a }, b: { type: acp, command: b } }',
    });
    const config = await load();
    expect(config).toMatchObject({
      tools: [join(home, '.config/offshoot/t.mjs')],
      agents: [join(home, 'mine')],
      state: join(cwd, 'var'),
      providers: { a: { command: join(cwd, 'bin/a') }, b: { command: 'b' } },
    });
    expect(config.sources).toEqual(expect.arrayContaining([join(home, USER.slice(2)), join(cwd, 'offshoot.yaml')]));
  });

  it.each([
    ['a byte-order mark and CRLF', '\ufeffconcurrency: 7\r\nbudget:\r\n  timeout: 1m\r\n'],
    ['JSON indented with tabs', '{\n\t"concurrency": 7,\n\t"budget": {\n\t\t"timeout": "60s"\n\t}\n}'],
    ['an emptied section', '---\nconcurrency: 7\nproviders:\n#  a: b\nbudget: { timeout: 1m }\n---\n'],
  ])('reads a file with %s', async (_, text) => {
    expect(await setUp({ 'offshoot.yaml': text }).load()).toMatchObject({
      concurrency: 7,
      budget: { timeout: 60_000 },
    });
  });

  it.each([
    ['delegate: true\nconcurency: 3', ':2: Unknown key "concurency"; the nearest known one is "concurrency"'],
    [
      'models:\n  a:\n    model: m\n    baseURL: x',
      ':4: models.a: Unknown key "baseURL"; the nearest known one is "baseUrl"',
    ],
    ['\nbudget:\n  timeout: 90', ':3: budget.timeout: Expected a duration with a unit'],
    ['models:\n  a: { model: m, stallTimeout: 5 }', ':2: models.a.stallTimeout: Expected a duration with a unit'],
    ['budget:\n\ttokens: 1', ':2: Tabs are not allowed'],
    ['concurrency: 1\nconcurrency: 2', ':2: Map keys must be unique'],
    ['concurrency: 1\n---\nconcurrency: 2', ':3: Expected one document'],
    ['- a', ':1: Expected settings'],
    ['routes:\n  - { provider: codex }\n  - { provider: codx }', ':3: routes.1.provider: Unknown provider "codx"'],
    ['providers:\n  a:\n    type: spawn\n    fallback: [b]', ':4: providers.a.fallback.0: Unknown provider "b"'],
    ['providers:\n  a:\n    type: spawn\n    model: m', ':4: providers.a.model: Unknown model "m"'],
    ['\ntools:\n  - nope.mjs', ':3: tools.0: '],
    ['concurrency: &a [*a]', ':1: '],
  ])('names the file, line and cause in %j', async (text, message) => {
    await expect(setUp({ 'offshoot.yaml': text }).load()).rejects.toMatchObject({
      code: 'INVALID_REQUEST',
      message: expect.stringContaining(`offshoot.yaml${message}`),
    });
  });

  it('does not repeat a key that was pasted in place of its variable', async () => {
    const error = await setUp({ 'offshoot.yaml': 'models: { a: { model: m, apiKeyEnv: sk-12345 } }' })
      .load()
      .catch(String);
    expect(error).toContain('name of an environment variable');
    expect(error).not.toContain('sk-12345');
  });

  it('refuses to choose between two files', () => {
    expect(setUp({ 'offshoot.yaml': '', 'offshoot.json': '{}' }).load).toThrow('keep one');
  });

  it('trusts a folder, and not those inside it', () => {
    const { cwd } = setUp({ 'clone/offshoot.yaml': '' });
    expect(isTrusted(cwd)).toBe(false);
    trust(cwd);
    expect([isTrusted(cwd), isTrusted(join(cwd, 'clone'))]).toEqual([true, false]);
  });
});

describe('--model and --base-url', () => {
  const KEYS = { OPENAI_API_KEY: 'openai-key', ANTHROPIC_API_KEY: 'anthropic-key' };
  const LOCAL = 'http://127.0.0.1:1/v1';
  const chosen = async (overrides: Overrides, env: Record<string, string> = KEYS, yaml = '') =>
    (await setUp({ 'offshoot.yaml': yaml }, env).load(overrides)).models.default;

  it('need only a usual key', async () => {
    expect(await chosen({ model: 'claude-haiku-4-5' })).toMatchObject({
      api: 'anthropic',
      apiKeyEnv: 'ANTHROPIC_API_KEY',
    });
    expect(await chosen({ model: 'gpt-5' })).toMatchObject({ api: 'openai-responses', apiKeyEnv: 'OPENAI_API_KEY' });
  });

  it("keep a vendor's key from any other server", async () => {
    const yaml = 'models: { default: { model: gpt-5, apiKeyEnv: OPENAI_API_KEY } }';
    for (const model of [
      await chosen({ model: 'gpt-5', baseUrl: LOCAL }),
      await chosen({ baseUrl: LOCAL }, KEYS, yaml),
    ]) {
      expect(model).toMatchObject({ model: 'gpt-5', baseUrl: LOCAL });
      expect(model?.apiKeyEnv).toBeUndefined();
    }
  });

  it('send a key to the server that the user paired it with', async () => {
    const paired = { baseUrl: LOCAL, apiKeyEnv: 'OPENAI_API_KEY' };
    const env = { ...KEYS, OPENAI_BASE_URL: LOCAL };
    expect(await chosen({ model: 'm', ...paired })).toMatchObject(paired);
    expect(await chosen({ model: 'm', baseUrl: LOCAL }, env)).toMatchObject(paired);
    expect(await chosen({ model: 'gpt-5' }, env)).toMatchObject(paired);
    expect(await chosen({ model: 'qwen3' }, env)).toMatchObject(paired);
  });

  it("pick a configured model whole, but give another id none of the default's price", async () => {
    const yaml = `models: { default: { model: a, baseUrl: "${LOCAL}", price: { input: 1, output: 1 } }, fast: { model: b, maxRetries: 0 } }`;
    expect(await chosen({ model: 'fast' }, {}, yaml)).toMatchObject({ model: 'b', maxRetries: 0 });
    const other = await chosen({ model: 'c' }, {}, yaml);
    expect([other?.model, other?.baseUrl, other?.price]).toEqual(['c', LOCAL, undefined]);
  });

  it("pass an external agent's model on to it", async () => {
    const config = await setUp().load({ provider: 'codex', model: 'o9' });
    expect([config.providers.codex?.model, config.models]).toEqual(['o9', {}]);
  });

  it.each<[Overrides, string]>([
    [{ model: 'gpt-5' }, 'needs OPENAI_API_KEY'],
    [{ model: 'qwen3' }, 'Add --base-url'],
    [{ model: 'sonnet' }, 'Give a full id'],
    [{ baseUrl: LOCAL }, 'with --model'],
    [{ model: 'm', baseUrl: 'localhost:8080' }, 'Expected a URL'],
    [{ model: 'm', baseUrl: 'http://me:secret@127.0.0.1:1' }, 'no password or key'],
    [{ model: 'm', baseUrl: LOCAL, apiKeyEnv: 'UNSET_KEY' }, 'variable that is set'],
    [{ provider: 'codex', baseUrl: LOCAL }, 'calls its own model'],
    [{ provider: 'claude' }, 'Unknown provider "claude"'],
  ])('refuse %j', async (overrides, message) => {
    await expect(chosen(overrides, {})).rejects.toThrow(message);
  });
});
