import { createServer as createPlainServer } from 'node:http';
import { createServer } from 'node:https';
import { describe, expect, onTestFinished, vi } from 'vitest';
import { Transport } from '../../../functions/adapters/cluster/transport.ts';
import { proxiedFetch } from '../../../functions/adapters/network/fetch.ts';
import { proxyFor } from '../../../functions/adapters/network/proxies.ts';
import { kubeconfigText } from '../../sandbox/api.ts';
import { cli } from '../../sandbox/cli.ts';
import { test as base } from '../../sandbox/fixtures.ts';
import { createCertificate, listen } from '../../sandbox/loopback.ts';
import { startHttpProxy, startSocksProxy } from '../../sandbox/proxies.ts';
import { appOn, test } from '../github/fixtures.ts';

const certificate = await createCertificate();

async function started(starting) {
  const server = await starting;
  onTestFinished(server.stop);
  return server;
}

const named = (address) => address.replace('127.0.0.1', 'sandbox.test');
const lines = ({ seen }) => seen.map(({ line }) => line);
const echo = ({ url }, response) => response.end(url);

async function get(credential, times = 1) {
  const transport = new Transport({ headers: {}, tls: { ca: Buffer.from(certificate.cert) }, ...credential });
  onTestFinished(() => transport.close());
  for (let sent = 0; sent < times; sent++)
    expect(await transport.send({ method: 'GET', url: '/api', headers: {} })).toMatchObject({ body: '/api' });
}

test.for([
  ['https://example.test', '', true],
  ['http://example.test', '', false],
  ['https://localhost:6443', '', false],
  ['https://127.0.0.2', '', false],
  ['https://[::1]:6443', '', false],
  ['https://example.test', '*', false],
  ['https://example.test', 'other.test, Example.test', false],
  ['https://api.example.test', 'example.test', false],
  ['https://badexample.test', 'example.test', true],
  ['https://example.test', '.example.test', true],
  ['https://api.example.test', '*.example.test', false],
  ['https://example.test', 'example.test:443', false],
  ['https://example.test:6443', 'example.test:443', true],
  ['https://192.0.2.7', '192.0.2.0/24', false],
  ['https://192.0.2.7', '192.0.2.8/29,2.7,192.0.2.0/99,::/0', true],
  ['https://192.0.2.7:6443', '192.0.2.7:6443', false],
  ['https://[2001:db8::1]', '2001:db8::/32', false],
  ['https://[2001:db8::1]:6443', '[2001:db8::1]:6443', false],
])('%s with NO_PROXY=%j takes HTTPS_PROXY: %s', ([url, exempt, isProxied]) => {
  vi.stubEnv('https_proxy', '127.0.0.1:3128');
  vi.stubEnv('NO_PROXY', exempt);
  expect(proxyFor(new URL(url))).toBe(isProxied ? 'http://127.0.0.1:3128' : undefined);
});

test('a malformed HTTPS_PROXY is named and not quoted', async () => {
  vi.stubEnv('HTTPS_PROXY', 'ftp://ada:hunter2@127.0.0.1');
  await expect(proxiedFetch('https://sandbox.test')).rejects.toThrow(/^HTTPS_PROXY is not an [^@]+$/);
});

describe.each([
  ['an HTTP proxy', startHttpProxy],
  ['a SOCKS proxy', startSocksProxy],
])('through %s', (_, startProxy) => {
  test('a cluster is reached by HTTPS_PROXY, over one tunnel, by a name that only the proxy knows', async () => {
    const [proxy, { host }] = [await started(startProxy()), await started(listen(createServer(certificate, echo)))];
    vi.stubEnv('HTTPS_PROXY', proxy.url);
    await get({ server: `https://${named(host)}` }, 3);
    expect(lines(proxy)).toEqual([`CONNECT ${named(host)}`]);
  });

  test("proxy-url outranks the variables, and the server's certificate is still checked", async () => {
    const [proxy, { host }] = [await started(startProxy()), await started(listen(createServer(certificate, echo)))];
    vi.stubEnv('NO_PROXY', '*');
    const [server, proxyUrl, ca] = [`https://${host}`, proxy.url, Buffer.from(certificate.cert)];
    await get({ server, proxyUrl });
    await get({ server, proxyUrl, tls: { rejectUnauthorized: false } });
    expect(lines(proxy)).toEqual(Array(2).fill(`CONNECT ${host}`));
    await expect(get({ server, proxyUrl, tls: {} })).rejects.toThrow('self-signed');
    await expect(get({ server, proxyUrl, tls: { ca, servername: 'other.test' } })).rejects.toThrow('altnames');
    await expect(get({ server: server.replace('.1:', '.2:'), proxyUrl })).rejects.toThrow('altnames');
  });

  test('a failure names the proxy without its password', async () => {
    const { url, stop } = await startProxy();
    await stop();
    const failure = await get({ server: 'https://127.0.0.1:1', proxyUrl: url.replace('//', '//ada:hunter2@') }).catch(
      (error) => error,
    );
    expect(failure.message).toContain(`(through the proxy ${new URL(url).host})`);
    expect(failure.message).not.toContain('hunter2');
  });

  test('an http: server is reached', async () => {
    const [proxy, { host }] = [await started(startProxy()), await started(listen(createPlainServer(echo)))];
    await get({ server: `http://${host}`, proxyUrl: proxy.url });
    expect(lines(proxy)).toEqual([startProxy === startHttpProxy ? `GET http://${host}/api` : `CONNECT ${host}`]);
  });

  base('the built CLI asks a chart repository and a cluster', async ({ folder }) => {
    const asked = [];
    const refusing = createServer(certificate, ({ url }, response) => {
      asked.push(url.split('?')[0]);
      response.writeHead(403).end();
    });
    const [proxy, { host }] = [await started(startProxy()), await started(listen(refusing))];
    const server = `https://${named(host)}`;
    const helm = { repository: server, chart: 'web', version: '1.0.0' };
    const stacks = [
      { name: 'chart', path: 'chart', helm },
      { name: 'plain', path: 'plain' },
    ];
    await folder.write({
      'lockstep.yaml': JSON.stringify({ stacks: stacks.map((stack) => ({ ...stack, cluster: 'sandbox' })) }),
      'chart/values.yaml': '{}',
      'plain/settings.yaml': '{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}',
      'ca.crt': certificate.cert,
      config: kubeconfigText({ server, ca: certificate.cert, token: 'token' }),
    });
    const env = { HTTPS_PROXY: proxy.url, NODE_EXTRA_CA_CERTS: folder.file('ca.crt'), XDG_CACHE_HOME: folder.path };
    const { stdout, stderr } = await cli(['plan', folder.path, '--kubeconfig', folder.file('config')], { env });
    expect(asked, stdout + stderr).toEqual(expect.arrayContaining(['/index.yaml', '/apis']));
  });
});

test("a proxy's login is sent to it", async () => {
  const [proxy, { host }] = [await started(startHttpProxy()), await started(listen(createServer(certificate, echo)))];
  vi.stubEnv('HTTPS_PROXY', proxy.url.replace('//', '//ada:p%40ss@'));
  await get({ server: `https://${named(host)}` });
  expect(await (await proxiedFetch(`https://${named(host)}/a`, {}, certificate.cert)).text()).toBe('/a');
  expect(proxy.seen.map(({ login }) => login)).toEqual(Array(2).fill(`Basic ${btoa('ada:p@ss')}`));
});

test('a redirect from an exempt host to another goes through the proxy', async () => {
  const [proxy, target] = [await started(startHttpProxy()), await started(listen(createPlainServer(echo)))];
  const location = `http://${named(target.host)}/moved`;
  const { host } = await started(
    listen(createPlainServer((_, response) => response.writeHead(302, { location }).end())),
  );
  vi.stubEnv('HTTP_PROXY', proxy.url);
  expect(await (await proxiedFetch(`http://${host}`)).text()).toBe('/moved');
  expect(lines(proxy)).toEqual([`GET ${location}`]);
});

test('GitHub is called through the proxy', async ({ github, hosted }) => {
  const proxy = await started(startHttpProxy());
  vi.stubEnv('HTTP_PROXY', proxy.url);
  const repo = await appOn(github, { apiUrl: named(github.apiUrl) }).repository(hosted.fullName);
  expect(await repo.branchTip('main')).toBe(hosted.tip());
  expect(lines(proxy)).toContainEqual(expect.stringContaining('/git/ref/'));
});
