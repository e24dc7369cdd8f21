import type { LookupAddress } from 'node:dns';
import { once } from 'node:events';
import type { ServerResponse } from 'node:http';
import { type AddressInfo, type ListenOptions, Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { formatHost, spelled } from '../../contract/hosts.js';
import type { NetworkAccess } from '../../contract/network.js';
import { attempt } from '../../util/errors.js';
import { HostRefused, lookupOf, routeTo } from './guard.js';
import { usersProxies } from './users-proxy.js';

/** A command may ask for any number of names. */
const MAX_REPORTED = 20;

export interface RunningProxy {
  /** Present unless it listens on a Unix socket. */
  port: number | undefined;
  /** What the list would have to name for all that was refused so far. */
  refused: ReadonlySet<string>;
  close(): void;
}

/** Starts sandbox-runtime's HTTP proxy with our rules, for one command or one agent. Clients must give `token`, if there is one. */
export async function startProxy(access: NetworkAccess, where: ListenOptions, token?: string): Promise<RunningProxy> {
  const { createHttpProxyServer } = await import('@anthropic-ai/sandbox-runtime/dist/sandbox/http-proxy.js');
  const checked = new Map<string, LookupAddress[]>();
  const seen = { connected: new Set<string>(), refused: new Set<string>() };
  const note = (type: keyof typeof seen, host: string): void => {
    if (seen[type].has(host) || seen[type].size >= MAX_REPORTED) return;
    seen[type].add(host);
    access.report?.({ type, host });
  };
  const tunnels = new WeakSet<object>();

  const server = createHttpProxyServer({
    parentProxy: await usersProxies(),
    proxyAuthToken: token,
    lookupFor: (port) => lookupOf((name) => checked.get(formatHost({ name, port }))),
    async filter(port, typed, socket) {
      const name = spelled(typed);
      if (!name) return false;
      const host = formatHost({ name, port });
      try {
        const route = await routeTo(access.hosts, { name, port }, tunnels.has(socket));
        checked.set(host, route.addresses);
      } catch (error) {
        if (!(error instanceof HostRefused)) throw error;
        note('refused', error.host);
        return false;
      }
      note('connected', host);
      return true;
    },
  });
  const sockets = new Set<Socket>();
  server.prependListener('connect', (_, socket) => tunnels.add(flushedBeforeClosing(socket)));
  server.prependListener('request', (_, response) => dropIfInvalid(response));
  server.on('connection', (socket) => sockets.add(socket.once('close', () => sockets.delete(socket))));
  await once(server.listen(where).unref(), 'listening');
  return {
    port: (server.address() as AddressInfo).port,
    refused: seen.refused,
    close() {
      server.close();
      for (const socket of sockets) Socket.prototype.destroy.call(socket);
    },
  };
}

/** The library destroys a tunnel as soon as its server has closed, which would cut off what a slow client has yet to read. */
function flushedBeforeClosing(socket: Duplex): Duplex {
  const destroy = socket.destroy.bind(socket);
  socket.destroy = (error): Duplex =>
    !error && socket.writableEnded && !socket.writableFinished ? socket.once('finish', destroy) : destroy(error);
  return socket;
}

/** The library passes on any status and headers. Node throws at some, such as the status 099, and nothing would catch that. */
function dropIfInvalid(response: ServerResponse): void {
  const { writeHead } = response;
  response.writeHead = (...head: unknown[]): ServerResponse =>
    attempt(() => Reflect.apply(writeHead, response, head)) ?? response.destroy();
}
