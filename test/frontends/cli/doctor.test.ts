import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { project } from '../../support/cli.js';

/** The PATH is empty, so that no agent which the machine happens to have is found. */
function doctor(config: object, args: string[] = [], env = {}, files = {}) {
  const { run, home } = project({ 'config.json': config, ...files });
  return run(['doctor', '--config', 'config.json', ...args], { env: { PATH: home, ...env } });
}

async function modelServer(list: object = {}) {
  const requests: string[] = [];
  const server = createServer(({ method, url, headers }, response) => {
    requests.push(`${method} ${url}`);
    const key = headers['x-gate'] ?? headers['x-api-key'] ?? headers.authorization;
    response.writeHead(key?.includes('right-key') ? 200 : 401).end(JSON.stringify(list));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return { server, requests, baseUrl: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1` };
}

test('a sound setup exits 0, although agents that it does not ask for are absent', async () => {
  const { baseUrl, requests } = await modelServer();
  const model = { model: 'm', baseUrl, apiKeyEnv: 'MY_KEY' };
  const config = { models: { default: model, claude: { ...model, api: 'anthropic' } } };
  const { status, stdout } = await doctor(config, [], { MY_KEY: 'right-key' });
  expect(stdout).toMatch(/✓ model default .*\n✓ model claude .*\n✓ provider spawn\n +outputSchema/);
  expect(stdout).toMatch(/- provider codex\n.*npm install -g @openai\/codex/);
  expect(status).toBe(0);
  expect(requests.sort()).toEqual(['GET /v1/models', 'GET /v1/models?limit=1000']);
});

test('each thing that is wrong comes with its fix, and the status is 1', async () => {
  const [{ baseUrl }, closed] = [await modelServer(), await modelServer()];
  await new Promise((resolve) => closed.server.close(resolve));
  const config = {
    models: {
      unset: { model: 'm', baseUrl, apiKeyEnv: 'UNSET_KEY' },
      wrong: { model: 'm', baseUrl, apiKeyEnv: 'WRONG_KEY' },
      down: { model: 'm', baseUrl: closed.baseUrl },
      unpacked: { model: 'm', api: 'ai-sdk', package: '@ai-sdk/not-installed' },
    },
    providers: {
      missing: { type: 'claude-code' },
      unknown: { type: 'acp', command: '/bin/sh' },
      dying: {
        type: 'acp',
        sandbox: 'files-only',
        command: '/bin/sh',
        args: ['-c', 'echo "bad $A_TOKEN" >&2; exit 2'],
        env: { A_TOKEN: 'a-secret-token' },
      },
    },
  };
  const { status, json } = await doctor(config, ['--json'], { WRONG_KEY: 'wrong-key' });
  const broken = json.filter((finding) => finding.status === 'broken');
  expect(Object.fromEntries(broken.map(({ name, problem }) => [name, problem]))).toEqual({
    unset: expect.stringContaining('UNSET_KEY is not set'),
    wrong: expect.stringContaining('check WRONG_KEY'),
    down: expect.stringContaining('ECONNREFUSED'),
    unpacked: expect.stringMatching(/@ai-sdk\/not-installed.*install it/),
    spawn: expect.stringContaining('models.default'),
    missing: expect.stringContaining('npm install -g @anthropic-ai/claude-code'),
    unknown: expect.stringContaining('sandbox: files-only'),
    dying: expect.stringMatching(/status 2 as it started: bad \[redacted\]/),
  });
  expect(status).toBe(1);
});

test('checks the model that the flags name, with no config', async () => {
  const { baseUrl } = await modelServer();
  const flags = ['--model', 'm', '--base-url', baseUrl, '--api-key-env', 'MY_KEY'];
  const { status, stdout } = await doctor({}, flags, { MY_KEY: 'right-key' });
  expect([status, stdout]).toEqual([0, expect.stringMatching(/✓ model .*✓ provider spawn/s)]);
});

/** Each model's problem or warning, or `ok`. */
async function verdicts(models: object, env = {}, files = {}) {
  const { json } = await doctor({ models }, ['--json'], env, files);
  const found = json.filter(({ kind }) => kind === 'model');
  return Object.fromEntries(
    found.map(({ name, status, problem, warning }) => [name, [status, problem ?? warning].join(' ').trim()]),
  );
}

test('a model that is not listed is broken where the list is known to be whole, and a warning elsewhere', async () => {
  const on = async (model: string, data: object[], more = {}) => ({
    model,
    baseUrl: (await modelServer({ data, ...more })).baseUrl,
    apiKeyEnv: 'MY_KEY',
  });
  const models = {
    vllm: await on('qwen', [{ id: 'qwen3', owned_by: 'vllm' }]),
    gateway: await on('qwen', [{ id: 'qwen3' }]),
    empty: await on('m', []),
    paged: await on('m', [{ id: 'other' }], { has_more: true }),
    dated: await on('claude-haiku-4-5', [{ id: 'claude-haiku-4-5-20251001' }]),
    prefixed: await on('gemini-3.5-flash', [{ id: 'models/gemini-3.5-flash' }]),
    variant: await on('a/b:nitro', [{ id: 'a/b' }]),
    wildcard: await on('a/b', [{ id: 'a/*' }]),
  };
  const { vllm, gateway, ...others } = await verdicts(models, { MY_KEY: 'right-key' });
  expect(vllm).toBe('broken Unknown model "qwen"; the nearest known one is "qwen3".');
  expect(gateway).toMatch(/^ok Unknown model "qwen"/);
  expect(Object.values(others)).toEqual(Array(6).fill('ok'));
});

test("a model's headers are sent, with their variables filled in", async () => {
  const { baseUrl } = await modelServer();
  const gated = (variable: string) => ({ model: 'm', baseUrl, headers: { 'X-Gate': `\${${variable}}` } });
  const models = { right: gated('RIGHT'), wrong: gated('WRONG'), unset: gated('UNSET') };
  expect(await verdicts(models, { RIGHT: 'right-key', WRONG: 'no' })).toEqual({
    right: 'ok',
    wrong: "broken The server wants a valid key (HTTP 401); check the model's headers.",
    unset: "broken The model's header X-Gate needs the variable UNSET, which is not set.",
  });
});

test('a key that no header can hold is not blamed on the server', async () => {
  const { baseUrl } = await modelServer();
  expect(await verdicts({ split: { model: 'm', baseUrl, apiKeyEnv: 'KEY' } }, { KEY: 'two\nlines' })).toEqual({
    split: expect.stringMatching(/^broken .*stray characters/),
  });
});

test('a package is loaded, and must have a specification that we support', async () => {
  const files = {
    'good.mjs': "export default () => ({ specificationVersion: 'v4' });",
    'old.mjs': "export default () => ({ specificationVersion: 'v1' });",
    'bad.mjs': "throw new Error('It is broken.');",
  };
  const models = Object.fromEntries(
    Object.keys(files).map((file) => [file, { model: 'm', api: 'ai-sdk', package: `./${file}` }]),
  );
  expect(await verdicts(models, {}, files)).toEqual({
    'good.mjs': 'ok',
    'old.mjs': expect.stringMatching(/^broken .*specification v1/),
    'bad.mjs': expect.stringMatching(/^broken .*It is broken/),
  });
});

test('a malformed proxy address breaks the models that would use it, and is not quoted', async () => {
  const { baseUrl } = await modelServer();
  const models = {
    far: { model: 'm', baseUrl: 'https://llm.invalid/v1' },
    packaged: { model: 'm', api: 'ai-sdk', package: './good.mjs' },
    near: { model: 'm', baseUrl, apiKeyEnv: 'MY_KEY' },
  };
  const env = { MY_KEY: 'right-key', HTTPS_PROXY: 'http://me:swordfish@:port' };
  const found = await verdicts(models, env, { 'good.mjs': "export default () => ({ specificationVersion: 'v4' });" });
  const broken = expect.stringMatching(/^broken HTTPS_PROXY is not(?!.*swordfish)/);
  expect(found).toEqual({ far: broken, packaged: broken, near: 'ok' });
});

test('a gateway that tells its version as Ollama does is not taken for Ollama', async () => {
  const { server, baseUrl } = await modelServer();
  const answers = { '/v1/models': { data: [] }, '/api/version': { version: '1' } };
  server.removeAllListeners('request').on('request', ({ url }, response) => {
    response.writeHead(url in answers ? 200 : 404).end(JSON.stringify(answers[url] ?? { detail: 'Not Found' }));
  });
  expect(await verdicts({ gateway: { model: 'm', baseUrl } })).toEqual({ gateway: 'ok' });
});
