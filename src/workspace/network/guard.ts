import type { LookupAddress } from 'node:dns';
import { lookup } from 'node:dns/promises';
import { isIP, type LookupFunction } from 'node:net';
import { Denied } from '../../contract/errors.js';
import { allows, allowsAddress, type Destination, formatHost, isLocalhost, spelled } from '../../contract/hosts.js';
import { usersProxyFor } from './users-proxy.js';

const LOOPBACK = [
  { address: '127.0.0.1', family: 4 },
  { address: '::1', family: 6 },
];

export class HostRefused extends Denied {
  /** `host` is what the list would have to name. */
  constructor(
    readonly host: string,
    what = host,
  ) {
    super(`${what} is not among the hosts that you may reach. Only the user can allow it, with --network.`);
  }
}

/** A connection must use these addresses and no others, since a second DNS answer may differ from the first. */
export interface Route {
  addresses: LookupAddress[];
  /** The user's own proxy, if the connection goes through that. */
  proxy: URL | undefined;
}

/** Decides whether a connection may be made, and makes none. A name that is not allowed is never looked up. */
export async function routeTo(hosts: readonly string[], wanted: Destination, isTunnel: boolean): Promise<Route> {
  const { port } = wanted;
  const name = spelled(wanted.name);
  if (!name) throw new Error('That is not the name of a host.');
  const isWebSite = [80, 443].includes(port) && !isIP(name) && !isLocalhost(name);
  if (!allows(hosts, { name, port })) throw new HostRefused(isWebSite ? name : formatHost({ name, port }));

  const proxy = await usersProxyFor(name, isTunnel);
  const found = name === 'localhost' ? Promise.resolve(LOOPBACK) : lookup(name, { all: true });
  // Behind some proxies, only the proxy can look a name up.
  const all = await (proxy ? found.catch(() => []) : found);
  const addresses = all.filter(({ address }) => allowsAddress(hosts, address, port));
  const refused = all.find((each) => !addresses.includes(each));
  // A proxy chooses among the addresses by itself.
  if (refused && (proxy || addresses.length === 0)) {
    const host = formatHost({ name: refused.address, port });
    throw new HostRefused(host, `${name} leads to ${host}, which is not public and`);
  }
  return { addresses, proxy };
}

/** For `net.connect`, in place of DNS. */
export const lookupOf =
  (addressesOf: (name: string) => LookupAddress[] | undefined): LookupFunction =>
  (name, { all }, done) => {
    const addresses = addressesOf(name) ?? [];
    const [first] = addresses;
    if (!first) process.nextTick(done, new Error(`${name} was not found.`), []);
    else process.nextTick(done, null, all ? addresses : first.address, first.family);
  };
