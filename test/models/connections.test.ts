import { once } from 'node:events';
import { createServer } from 'node:http';
import { type AddressInfo, connect as dial } from 'node:net';
import { pipeline } from 'node:stream';
import { expect, onTestFinished, test, vi } from 'vitest';
import { client, connect } from './support.js';

test("the environment's proxy is used, on kept-alive connections, but never for loopback", async () => {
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
  vi.stubEnv('http_proxy', `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`);
  vi.stubEnv('no_proxy', '');

  await client({ baseUrl: url }).ask();
  expect(tunnels).toEqual([]);
  const { ask } = client({ baseUrl: 'http://model.test:8080/v1' });
  for (let n = 0; n < 10; n++) await ask();
  expect(requests).toHaveLength(11);
  expect(tunnels[0]).toBe('model.test:8080');
  expect(tunnels.length).toBeLessThan(10);
});
