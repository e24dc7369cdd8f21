// No proxy sees a command that has no list of hosts, or one that connects to a local port. Only its errors tell.
import { formatHost, spelled } from '../../contract/hosts.js';
import { listeningPorts, localPortsOf } from './listening.js';

/** As curl, git and Cargo word it, then Node, Go, Python and Java. */
const NOT_FOUND =
  /(?:Could not resolve host: |getaddrinfo E\w+ |dial tcp: lookup |ConnectionPool\(host='|UnknownHostException: )([\w-]+(?:\.[\w-]+)+)/g;
const NO_SERVER = /refused|Failed to connect/i;
const LOCAL_PORT = /(?:localhost|127\.0\.0\.1|::1)[\]"),]*(?::| port )(\d+)/g;
const MAX_HOSTS = 5;

/** What the list would have to name for the connections that a failed command complains of. */
export async function hostsMissedIn(output: string, hosts: readonly string[]): Promise<string[]> {
  // With a list, a client that looks a name up is one that ignores the proxy.
  const names = hosts.length > 0 ? [] : [...output.matchAll(NOT_FOUND)].flatMap(([, name = '']) => spelled(name) ?? []);
  const ports = output
    .split('\n')
    .filter((line) => NO_SERVER.test(line))
    .flatMap((line) => [...line.matchAll(LOCAL_PORT)].map(([, port]) => Number(port)));
  const [listening, named] = ports.length > 0 ? await Promise.all([listeningPorts(), localPortsOf(hosts)]) : [[], []];
  const closed = ports.filter((port) => listening.includes(port) && !named.includes(port));
  return [...new Set([...names, ...closed.map((port) => formatHost({ name: 'localhost', port }))])].slice(0, MAX_HOSTS);
}
