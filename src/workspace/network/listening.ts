import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { isLocalhost, ruleOf } from '../../contract/hosts.js';
import { readProc } from '../../process/proc.js';

/** The TCP ports that something on this machine listens on now. */
export async function listeningPorts(): Promise<number[]> {
  if (process.platform === 'darwin') {
    const { stdout } = await promisify(execFile)('/usr/sbin/netstat', ['-an', '-p', 'tcp'], { maxBuffer: 2 ** 26 });
    return portsIn(stdout, /^tcp\S*\s+\d+\s+\d+\s+\S+\.(\d+)\s+\S+\s+LISTEN\b/gm, 10);
  }
  const table = readProc('self', 'net/tcp') + readProc('self', 'net/tcp6');
  return portsIn(table, /^ *\d+: \w+:(\w{4}) \w+:\w{4} 0A /gm, 16);
}

const portsIn = (table: string, row: RegExp, radix: number): number[] => [
  ...new Set([...table.matchAll(row)].map(([, port = '']) => Number.parseInt(port, radix))),
];

/** The ports of this machine's loopback that a list allows. `localhost` alone stands for all that are listening. */
export async function localPortsOf(hosts: readonly string[]): Promise<number[]> {
  const local = hosts.map(ruleOf).filter(({ name }) => isLocalhost(name));
  const all = local.some(({ port }) => port === undefined) ? await listeningPorts() : [];
  return [...new Set([...local.flatMap(({ port }) => port ?? []), ...all])];
}
