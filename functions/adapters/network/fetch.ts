import { hasProxy } from './proxies.ts';

/** Node's `fetch`, which by itself ignores HTTPS_PROXY. With `ca`, in PEM, only that authority is trusted. */
export async function proxiedFetch(url: string | URL, init?: RequestInit, ca?: string): Promise<Response> {
  // Loaded only now, because it is large and most machines have no proxy.
  if (ca || hasProxy()) return (await import('./routed-fetch.ts')).routedFetch(url, init, ca);
  return fetch(url, init);
}
