import { createRequire } from 'node:module';
import type * as Undici from 'undici';
import type { Dispatcher } from 'undici';
import { LOOPBACK } from '../contract/hosts.js';
import { ModelError } from './model.js';

const load = createRequire(import.meta.url);
let direct: Dispatcher | undefined;
let proxied: Dispatcher | undefined;

/** Kept-alive connections, shared by every child in this process. Throws if a proxy that it needs is malformed. */
export function connectionsTo({ hostname }: URL): Dispatcher {
  if (LOOPBACK.test(hostname)) return directConnections();
  proxied ??= throughProxies();
  return proxied ?? directConnections();
}

export function directConnections(): Dispatcher {
  // All of undici takes four times as long to load. package.json allows only its patch releases, which move no file.
  direct ??= new (load('undici/lib/dispatcher/agent.js') as typeof Undici.Agent)();
  return direct;
}

/** What is wrong with the environment's proxy variables. It quotes no value, since one may hold a password. */
export function proxyProblem(env: NodeJS.ProcessEnv = process.env): string | undefined {
  const malformed = proxiesOf(env).find(({ address }) => address && !isProxyAddress(address));
  return malformed && `${malformed.name} is not a proxy's address; write it as http://host:port, or unset it.`;
}

function throughProxies(): Dispatcher | undefined {
  const [httpProxy, httpsProxy] = proxiesOf(process.env).map(({ address }) => address);
  if (!httpProxy && !httpsProxy) return undefined;
  const message = proxyProblem();
  if (message) throw new ModelError({ kind: 'unavailable', message });
  const { EnvHttpProxyAgent }: typeof Undici = load('undici');
  return new EnvHttpProxyAgent({ httpProxy, httpsProxy });
}

/** As for curl, the lower-case name wins, and an address with no scheme means HTTP. */
export function proxiesOf(env: NodeJS.ProcessEnv): { name: string; address: string }[] {
  return ['http_proxy', 'https_proxy'].map((lower) => {
    const name = env[lower] ? lower : lower.toUpperCase();
    const value = env[name]?.trim() ?? '';
    return { name, address: value === '' || value.includes('://') ? value : `http://${value}` };
  });
}

function isProxyAddress(address: string): boolean {
  try {
    const { protocol, hostname, username, password } = new URL(address);
    // This throws on a stray percent sign, as undici would.
    decodeURIComponent(username + password);
    return /^(https?|socks5?):$/.test(protocol) && hostname !== '';
  } catch {
    return false;
  }
}
