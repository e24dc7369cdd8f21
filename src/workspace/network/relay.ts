// A program that runs inside a sandbox whose only network is its own loopback. It is copied there alone, so it imports
// nothing of ours. It prints "ready" and closes its output once it listens.
import { once } from 'node:events';
import { closeSync, openSync, writeSync } from 'node:fs';
import { request } from 'node:http';
import { connect, createServer, type Socket } from 'node:net';

export interface RelayOrder {
  /** The proxy's Unix socket, and the port to offer it on. */
  path: string;
  port: number;
  /** Each of these leads, through the proxy, to the same port of the real loopback. */
  ports: number[];
}

const { path, port: proxyPort, ports }: RelayOrder = JSON.parse(process.argv[2] ?? '');

function join(client: Socket, server: Socket): void {
  server.on('error', () => client.destroy()).on('close', () => client.end());
  client.on('close', () => server.end());
  client.pipe(server).pipe(client);
}

function tunnel(client: Socket, port: number): void {
  request({ socketPath: path, method: 'CONNECT', path: `localhost:${port}`, agent: false })
    .on('connect', ({ statusCode }, server, head) => {
      if (statusCode !== 200 || client.destroyed) return void [server.destroy(), client.resetAndDestroy()];
      client.write(head);
      join(client, server);
    })
    .on('error', () => client.destroy())
    .end();
}

async function listen(port: number, serve: (client: Socket) => void): Promise<void> {
  const on = (host: string): Promise<unknown> => {
    const server = createServer({ allowHalfOpen: true, noDelay: true }, (client) =>
      serve(client.on('error', () => {})),
    );
    return once(server.listen(port, host), 'listening');
  };
  // The kernel may have no IPv6.
  await Promise.all([on('127.0.0.1'), on('::1').catch(() => {})]);
}

const report = await Promise.all([
  listen(proxyPort, (client) => join(client, connect({ path, allowHalfOpen: true }))),
  ...ports.map((port) => listen(port, (client) => tunnel(client, port))),
]).then(
  () => 'ready',
  (error: Error) => error.message,
);
writeSync(1, report);
for (const descriptor of [1, 2]) {
  closeSync(descriptor);
  openSync('/dev/null', 'w');
}
