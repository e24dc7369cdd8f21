import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { copyFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { NetworkAccess } from '../../contract/network.js';
import { certificateEnvironment } from '../../process/environment.js';
import type { Processes } from '../../process/processes.js';
import { load } from '../../util/files/paths.js';
import { shellWord } from '../../util/text.js';
import { localPortsOf } from './listening.js';
import { type RunningProxy, startProxy } from './proxy.js';
import { proxyVariables } from './proxy-variables.js';
import type { RelayOrder } from './relay.js';

/** Above the ports that Linux hands out, so that no command's own server gets it. */
const RELAY_PORT = 61_080;

/** All that a sandbox needs in order to let commands reach a list of hosts. */
export interface CommandNetwork extends Pick<RunningProxy, 'refused'> {
  /** The ports of the loopback that lead out: the proxy's, and those that the list names. */
  ports: number[];
  env: Record<string, string>;
  readable: string[];
  /** Lines for the shell to run inside the sandbox, before the command. */
  prelude: string;
  close(): Promise<void>;
}

/**
 * On Linux a command has a loopback of its own, so a relay there leads to the proxy and to the named local ports. On
 * macOS it shares the real one.
 */
export async function openCommandNetwork(access: NetworkAccess, processes: Processes): Promise<CommandNetwork> {
  const localPorts = await localPortsOf(access.hosts);
  const folder = await processes.scratch();
  const path = process.platform === 'linux' ? join(folder, 'proxy') : undefined;
  // Any program can connect to a port, another child's command among them.
  const token = path ? undefined : randomBytes(16).toString('hex');
  const proxy = await startProxy(access, path ? { path } : { host: '127.0.0.1', port: 0 }, token);
  const port = proxy.port ?? RELAY_PORT;
  const certificates = certificateEnvironment();
  const clients = await proxyVariables(port, token);
  const ports = localPorts.filter((each) => each !== port);
  return {
    refused: proxy.refused,
    ports: [port, ...ports],
    env: { ...certificates, ...clients.env },
    readable: [folder, process.execPath, ...clients.readable, ...Object.values(certificates)].filter(existsSync),
    prelude: path ? await relayScript(folder, { path, port, ports }) : '',
    async close() {
      proxy.close();
      await rm(folder, { recursive: true, force: true });
    },
  };
}

/** Starts the relay, and waits until it listens. It ends with the sandbox. */
async function relayScript(folder: string, order: RelayOrder): Promise<string> {
  const file = join(folder, 'relay.mjs');
  await copyFile(load.resolve('#built/src/workspace/network/relay'), file);
  // Under Electron, `execPath` is Node only with that variable.
  const words = ['/usr/bin/env', '-i', 'ELECTRON_RUN_AS_NODE=1', process.execPath, file, JSON.stringify(order)];
  return [
    `relay=$(${words.map(shellWord).join(' ')} </dev/null 2>&1 &)`,
    '[ "$relay" = ready ] || { echo "The network could not be set up: $relay" >&2; exit 1; }\n',
  ].join('\n');
}
