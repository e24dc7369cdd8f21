import { createRequire } from 'node:module';
import type { Agent, Dispatcher } from 'undici';

const require = createRequire(import.meta.url);
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

let direct: Dispatcher | undefined;
let proxied: Dispatcher | undefined;

/** Kept-alive connections, shared by every child in this process. */
export function connectionsTo({ hostname }: URL): Dispatcher {
  const { https_proxy, HTTPS_PROXY, http_proxy, HTTP_PROXY } = process.env;
  if ((https_proxy || HTTPS_PROXY || http_proxy || HTTP_PROXY) && !LOOPBACK.test(hostname)) {
    proxied ??= new (require('undici') as typeof import('undici')).EnvHttpProxyAgent();
    return proxied;
  }
  // The agent alone loads in a quarter of the time that all of undici takes.
  direct ??= new (require('undici/lib/dispatcher/agent.js') as typeof Agent)();
  return direct;
}
