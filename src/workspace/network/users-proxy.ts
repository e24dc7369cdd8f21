import type { ResolvedParentProxy } from '@anthropic-ai/sandbox-runtime/dist/sandbox/parent-proxy.js';
import { proxiesOf, proxyProblem } from '../../models/connections.js';

const library = () => import('@anthropic-ai/sandbox-runtime/dist/sandbox/parent-proxy.js');

/** The proxies that the user's environment names. It throws where sandbox-runtime would quietly go round one. */
export async function usersProxies(): Promise<ResolvedParentProxy | undefined> {
  const problem = proxyProblem();
  if (problem) throw new Error(problem);
  const proxies = proxiesOf(process.env);
  const socks = proxies.find(({ address }) => /^socks/i.test(address));
  if (socks) throw new Error(`${socks.name} names a SOCKS proxy, but a child's network needs an HTTP proxy.`);
  const [http, https] = proxies.map(({ address }) => address);
  const noProxy = process.env.no_proxy ?? process.env.NO_PROXY;
  return (await library()).resolveParentProxy({ http, https: https || http, noProxy });
}

/** The one of them that a connection to this host goes through. All but plain HTTP goes through a tunnel. */
export async function usersProxyFor(name: string, isTunnel: boolean): Promise<URL | undefined> {
  const proxies = await usersProxies();
  const { shouldBypassParentProxy, selectParentProxyUrl } = await library();
  if (!proxies || shouldBypassParentProxy(proxies, name)) return undefined;
  return selectParentProxyUrl(proxies, { isHttps: isTunnel });
}
