import { once } from 'node:events';
import { createServer } from 'node:http';
import { type AddressInfo, connect as dial } from 'node:net';
import { pipeline } from 'node:stream';
import { expect, onTestFinished, test, vi } from 'vitest';
import { proxyProblem } from '../../src/models/connections.js';
import { client, connect } from './support.js';

test.each([
  ['', false],
  ['127.0.0.1:3128', false],
  ['user:pass@proxy.test:3128', false],
  ['https://proxy.test', false],
  ['http://', true],
  ['proxy.test:port', true],
  ['ftp://proxy.test', true],
  ['http://user:100%@proxy.test', true],
])('is HTTPS_PROXY=%s malformed? %s', (HTTPS_PROXY, isMalformed) => {
  expect(proxyProblem({ HTTPS_PROXY })).toEqual(isMalformed ? expect.stringContaining('HTTPS_PROXY') : undefined);
});

// Before any test that uses a proxy, since a process keeps the first good one.
test.each([{}, { api: 'ai-sdk', package: '@ai-sdk/anthropic' }])(
  'a malformed proxy fails the call: %j',
  async (api) => {
    onTestFinished(() => void vi.unstubAllEnvs());
    vi.stubEnv('https_proxy', 'http://user:secret@proxy.test:port');
    expect(await client({ ...api, baseUrl: 'https://model.test/v1' }).failure()).toEqual({
      kind: 'unavailable',
      message: expect.stringMatching(/^https_proxy (?!.*secret)/),
    });
  },
);

test("the environment's proxy is used, with no scheme too, on kept-alive connections, but never for loopback", async () => {
  const { url, requests } = await connect({}, () => 'Hi');
  const tunnels: (string | undefined)[] = [];
  const proxy = createServer().on('connect', (request, socket) => {
    tunnels.push(request.url);
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    pipeline(socket, dial(Number(new URL(url).port), '127.0.0.1'), socket, () => {});
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    proxy.close();
    vi.unstubAllEnvs();
  });
  vi.stubEnv('http_proxy', `127.0.0.1:${(proxy.address() as AddressInfo).port}`);
  vi.stubEnv('no_proxy', '');

  await client({ baseUrl: url }).ask();
  expect(tunnels).toEqual([]);
  const { ask } = client({ baseUrl: 'http://model.test:8080/v1' });
  for (let n = 0; n < 10; n++) await ask();
  expect(requests).toHaveLength(11);
  expect(tunnels[0]).toBe('model.test:8080');
  expect(tunnels.length).toBeLessThan(10);
});
