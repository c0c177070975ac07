import { BlockList, isIP } from 'node:net';
import { TransientError } from '../../model/errors.ts';

/** The kinds of proxy that kubectl takes. */
export function isProxyUrl(text: string): boolean {
  return /^(https?|socks5h?):\/\//i.test(text) && URL.canParse(text);
}

/**
 * The proxy that the environment names for an address, by the rules of kubectl and Helm. Node's libraries for this know
 * no address ranges, which is how a private cluster is usually exempted.
 */
export function proxyFor(url: URL): string | undefined {
  const variable = url.protocol === 'http:' ? 'HTTP_PROXY' : 'HTTPS_PROXY';
  const value = setting(variable);
  const exemptions = `localhost,127.0.0.0/8,::1,${setting('NO_PROXY')}`.toLowerCase().split(',');
  if (!value || exemptions.some((entry) => exempts(entry.trim(), url))) return undefined;
  const proxy = value.includes('://') ? value : `http://${value}`;
  if (isProxyUrl(proxy)) return proxy;
  // The value can hold a password.
  throw new TransientError(`${variable} is not an http, https or socks5 address. Correct or unset it.`);
}

export function hasProxy(): boolean {
  return Boolean(setting('HTTPS_PROXY') || setting('HTTP_PROXY'));
}

/** Without the brackets of an IPv6 address. */
export function hostOf({ hostname }: URL): string {
  return hostname.replace(/^\[|\]$/g, '');
}

function setting(name: string): string {
  return process.env[name] || process.env[name.toLowerCase()] || '';
}

function exempts(entry: string, url: URL): boolean {
  if (entry === '*') return true;
  const host = hostOf(url);
  const [, name = entry, port] = /^\[(.+)\](?::(\d+))?$/.exec(entry) ?? /^([^:]+):(\d+)$/.exec(entry) ?? [];
  if (port && port !== (url.port || (url.protocol === 'http:' ? '80' : '443'))) return false;
  if (isIP(host)) return isInRange(host, name);
  const domain = name.replace(/^\*\./, '.');
  return domain !== '' && (domain.startsWith('.') ? host : `.${host}`).endsWith(domain.replace(/^\.?/, '.'));
}

function isInRange(address: string, range: string): boolean {
  const [family, width] = isIP(address) === 6 ? (['ipv6', 128] as const) : (['ipv4', 32] as const);
  const [, network = '', bits = width] = /^([^/]+)(?:\/(\d+))?$/.exec(range) ?? [];
  if (isIP(network) !== isIP(address) || Number(bits) > width) return false;
  const list = new BlockList();
  list.addSubnet(network, Number(bits), family);
  return list.check(address, family);
}
