import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { project } from '../support/cli.js';

/** The PATH is empty, so that no agent which the machine happens to have is found. */
function doctor(config: object, args: string[] = [], env = {}) {
  const { run, home } = project({ 'config.json': config });
  return run(['doctor', '--config', 'config.json', ...args], { env: { PATH: home, ...env } });
}

async function modelServer() {
  const requests: string[] = [];
  const server = createServer(({ method, url, headers }, response) => {
    requests.push(`${method} ${url}`);
    const key = headers['x-api-key'] ?? headers.authorization;
    response.writeHead(key?.includes('right-key') ? 200 : 401).end('{}');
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
  expect(requests).toEqual(['GET /v1/models', 'GET /v1/models']);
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
    unpacked: expect.stringContaining('npm install @ai-sdk/not-installed'),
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
