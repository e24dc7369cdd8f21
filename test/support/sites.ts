import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { type AddressInfo, connect } from 'node:net';
import { onTestFinished } from 'vitest';

type Handler = (request: IncomingMessage, response: ServerResponse) => unknown;

/** A server on loopback for one test. A text that `handle` returns is sent as HTML. */
export async function startSite(handle: Handler = () => 'hello') {
  const requests: string[] = [];
  const server = createServer(async (request, response) => {
    requests.push(request.url ?? '');
    const html = await handle(request, response);
    if (typeof html === 'string') response.writeHead(200, { 'content-type': 'text/html' }).end(html);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  const { port } = server.address() as AddressInfo;
  return { server, requests, port, host: `localhost:${port}`, url: `http://localhost:${port}` };
}

export const redirect = (response: ServerResponse, location: string) =>
  void response.writeHead(302, { location }).end();

/** Stands for a user's own proxy. It answers plain requests itself, and leads every tunnel to one port of loopback. */
export async function startUsersProxy(tunnelPort?: number) {
  const site = await startSite(({ url }) => `proxied ${url}`);
  const logins: unknown[] = [];
  site.server.on('request', ({ headers }) => logins.push(headers['proxy-authorization']));
  site.server.on('connect', ({ url = '', headers }, client) => {
    site.requests.push(url);
    logins.push(headers['proxy-authorization']);
    client.on('error', () => {});
    if (!tunnelPort) return void client.end('HTTP/1.1 502 Bad Gateway\r\n\r\n');
    client.write('HTTP/1.1 200 OK\r\n\r\n');
    client.pipe(connect(tunnelPort, '127.0.0.1').on('error', () => client.destroy())).pipe(client);
  });
  return { ...site, logins, address: `http://me:proxy-password@127.0.0.1:${site.port}` };
}
