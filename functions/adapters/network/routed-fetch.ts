import { Agent, type Dispatcher, fetch, Pool, ProxyAgent } from 'undici';
import { remember } from '../../model/remember.ts';
import { proxyFor } from './proxies.ts';

const dispatchers = new Map<string | undefined, Dispatcher>();

/** Chooses the proxy anew for each origin, since a redirect can lead to a host that is exempt, or away from one. */
export function routedFetch(url: string | URL, init: RequestInit | undefined, ca?: string): Promise<Response> {
  // A malformed variable is reported here, since `fetch` would bury the message.
  proxyFor(new URL(url));
  const dispatcher = remember(dispatchers, ca, () => new Agent({ factory: (origin) => routeTo(new URL(origin), ca) }));
  // Node's own types describe an older release of this same library.
  return fetch(url, { ...(init as Parameters<typeof fetch>[1]), dispatcher }) as Promise<Response>;
}

function routeTo(origin: URL, ca?: string): Dispatcher {
  const proxy = proxyFor(origin);
  if (!proxy) return new Pool(origin, { connect: { ca } });
  // The library's socks5 already leaves names to the proxy.
  return new ProxyAgent({ uri: proxy.replace(/^socks5h:/i, 'socks5:'), requestTls: { ca }, proxyTunnel: false });
}
