import type { Agent } from 'node:http';
import type { RequestOptions } from 'node:https';
// The package's index would also load its WebSocket and tar clients.
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { HttpProxyAgent } from 'http-proxy-agent';
import type { ClusterCredential } from './credential.ts';

/** Keep-alive connections to an API server through an HTTP or SOCKS proxy. */
export async function proxyAgent({ server, tls }: ClusterCredential, proxy: string, timeout: number): Promise<Agent> {
  // The client library would ask for a tunnel, which proxies commonly allow only for TLS.
  if (server.startsWith('http:') && /^http/i.test(proxy)) return new HttpProxyAgent(proxy, { keepAlive: true });

  // Like kubectl, let the proxy look up the name, which often exists only behind it.
  const proxyUrl = proxy.replace(/^socks5h?:/i, 'socks5h:');
  const checks = { tlsServerName: tls.servername, skipTLSVerify: tls.rejectUnauthorized === false };
  const config = new KubeConfig();
  config.loadFromClusterAndUser({ name: 'cluster', server, proxyUrl, ...checks }, { name: 'user' });
  const options: RequestOptions = { timeout };
  await config.applyToHTTPSOptions(options);
  // The library always makes an agent, and has no option that keeps its connections open.
  return Object.assign(options.agent as Agent, { keepAlive: true });
}
