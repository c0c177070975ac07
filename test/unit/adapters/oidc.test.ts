import { execFile } from 'node:child_process';
import { chmod, lstat, readdir, stat, symlink } from 'node:fs/promises';
import { createServer } from 'node:https';
import { delimiter } from 'node:path';
import { promisify } from 'node:util';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { load } from 'js-yaml';
import { expect, onTestFinished, vi } from 'vitest';
import { kubeconfigCredentials } from '../../../functions/adapters/local/kubeconfig.ts';
import { TransientError } from '../../../functions/model/errors.ts';
import { cli } from '../../sandbox/cli.ts';
import { test } from '../../sandbox/fixtures.ts';
import { oidcClient, startIdentityProvider } from '../../sandbox/identity-provider.ts';
import { createCertificate, listen } from '../../sandbox/loopback.ts';
import { configMap, yaml } from '../../sandbox/manifests.ts';

const certificate = await createCertificate();

/** Writes `config`, whose ID token has expired. Its server notes each token and has nothing to give. */
async function signedInLongAgo(folder, options = {}, more = {}) {
  const provider = await startIdentityProvider(certificate, options);
  const received = [];
  const server = await listen(
    createServer(certificate, ({ headers }, response) => {
      received.push(headers.authorization);
      response.writeHead(403).end();
    }),
  );
  onTestFinished(async () => void (await Promise.all([provider.stop(), server.stop()])));
  const config = {
    ...oidcClient,
    'idp-issuer-url': provider.issuer,
    'idp-certificate-authority-data': btoa(certificate.cert),
    'id-token': provider.idToken(-60),
    'refresh-token': provider.refreshToken,
    ...more,
  };
  const cluster = { server: `https://${server.host}`, 'certificate-authority-data': btoa(certificate.cert) };
  const document = {
    'current-context': 'a',
    contexts: ['a', 'b'].map((name) => ({ name, context: { cluster: 'main', user: 'ada', namespace: 'no' } })),
    clusters: [{ name: 'main', cluster: { ...cluster, 'disable-compression': true } }],
    users: [
      { name: 'other', user: { token: '0123' } },
      { name: 'ada', user: { 'auth-provider': { name: 'oidc', config } } },
    ],
  };
  await folder.write({ config: JSON.stringify(document, null, 8) });
  const stored = async () => load(await folder.read('config')).users[1].user['auth-provider'].config;
  return {
    provider,
    received,
    document,
    config,
    stored,
    credentials: kubeconfigCredentials({ file: folder.file('config') }),
  };
}

const bearer = (token) => `Bearer ${token}`;

test('the built CLI and kubectl take turns to renew a token whose refresh token rotates', async ({ folder }) => {
  const { provider, received } = await signedInLongAgo(folder);
  // Each new token is so near its end that the next program renews it.
  provider.seconds = 5;
  await folder.write({ 'shop/settings.yaml': yaml(configMap('settings')) });
  const flag = ['--kubeconfig', folder.file('config')];
  const kubectl = () => promisify(execFile)('kubectl', [...flag, 'get', '--raw', '/api']).catch(() => {});
  for (const run of [kubectl, () => cli(['plan', folder.file('shop'), ...flag]), kubectl]) {
    const before = provider.issued.length;
    await run();
    expect(provider.issued.length).toBeGreaterThan(before);
    expect(received.at(-1)).toBe(bearer(provider.issued.at(-1)));
  }
});

test('only the tokens change, in the first file that has the user, which keeps its link and mode', async ({
  folder,
}) => {
  const { provider, document, config } = await signedInLongAgo(folder);
  const original = await folder.read('config');
  await folder.write({ first: 'current-context: b', last: original });
  await chmod(folder.file('config'), 0o640);
  await symlink('config', folder.file('link'));
  vi.stubEnv('KUBECONFIG', ['first', 'link', 'last'].map((name) => folder.file(name)).join(delimiter));

  const { headers, expiresAt } = await kubeconfigCredentials()();
  expect(headers.authorization).toBe(bearer(provider.issued[0]));
  expect(expiresAt).toBe(JSON.parse(Buffer.from(provider.issued[0].split('.')[1], 'base64url').toString()).exp * 1000);
  Object.assign(config, { 'id-token': provider.issued[0], 'refresh-token': provider.refreshToken });
  expect(load(await folder.read('config'))).toEqual(document);
  expect([await folder.read('first'), await folder.read('last')]).toEqual(['current-context: b', original]);
  expect((await lstat(folder.file('link'))).isSymbolicLink()).toBe(true);
  expect((await stat(folder.file('config'))).mode & 0o777).toBe(0o640);
  expect(await readdir(folder.path)).toEqual(['config', 'first', 'last', 'link']);
});

test('contexts that share a user share one renewal', async ({ folder }) => {
  const { provider, credentials } = await signedInLongAgo(folder);
  const other = kubeconfigCredentials({ file: folder.file('config'), context: 'b' });
  const all = [...(await Promise.all([credentials(), other()])), await credentials()];
  expect(provider.issued).toHaveLength(1);
  expect(all.map(({ headers }) => headers.authorization)).toEqual(Array(3).fill(bearer(provider.issued[0])));
});

test.for([
  ['wants the secret in a header', { secretIn: 'header' }, {}],
  ['does not rotate the refresh token', { omits: 'refresh_token' }, {}],
  ['has given no ID token yet', {}, { 'id-token': undefined }],
])('a token is renewed by a provider that %s', async ([, options, more], { folder }) => {
  const { provider, credentials, stored, config } = await signedInLongAgo(folder, options, more);
  expect((await credentials()).headers.authorization).toBe(bearer(provider.issued[0]));
  expect(await stored()).toEqual({ ...config, 'id-token': provider.issued[0], 'refresh-token': provider.refreshToken });
});

test("the provider's authority may be in a file", async ({ folder }) => {
  await folder.write({ 'ca.crt': certificate.cert });
  const authority = { 'idp-certificate-authority-data': '', 'idp-certificate-authority': folder.file('ca.crt') };
  const { provider, credentials, stored } = await signedInLongAgo(folder, {}, authority);
  expect((await credentials()).headers.authorization).toBe(bearer(provider.issued[0]));
  expect(await stored()).toMatchObject(authority);
});

test('no refresh token is spent while its successor could not be kept', async ({ folder }) => {
  const { provider } = await signedInLongAgo(folder);
  // The lock's name is then too long, which fails like a read-only folder, and also for root.
  const name = 'c'.repeat(255);
  await folder.write({ [name]: await folder.read('config') });
  await expect(kubeconfigCredentials({ file: folder.file(name) })()).rejects.toThrow('cannot keep a renewed token');
  expect(provider.issued).toEqual([]);
});

test('a rotated refresh token is kept although the ID token is missing or, by our clock, expired', async ({
  folder,
}) => {
  const without = await signedInLongAgo(folder, { omits: 'id_token' });
  await expect(without.credentials()).rejects.toThrow('got no id-token');
  expect(await without.stored()).toMatchObject({ 'refresh-token': without.provider.refreshToken });

  const { provider, credentials, stored } = await signedInLongAgo(folder);
  provider.seconds = -3600;
  await credentials();
  expect(await stored()).toMatchObject({ 'refresh-token': provider.refreshToken });
});

test.for([
  [{ 'refresh-token': 'hunter2' }, /answered invalid_grant. Sign in again/],
  [{ 'refresh-token': '' }, /needs a refresh-token.*Sign in again/],
  [{ 'client-secret': 'hunter2-old' }, /Correct client-id and client-secret/],
  [{ 'idp-certificate-authority-data': '' }, /SELF_SIGNED_CERT. Check idp-issuer-url, its certificate authority/],
])('a failed renewal is explained, and changes nothing: %j', async ([more, message], { folder }) => {
  const { credentials } = await signedInLongAgo(folder, {}, more);
  const original = await folder.read('config');
  const error = await credentials().catch((error) => error);
  expect(error).toBeInstanceOf(TransientError);
  expect(error.message).toMatch(message);
  expect(error.message).not.toContain('hunter2');
  expect(await folder.read('config')).toBe(original);
  expect(await readdir(folder.path)).toEqual(['config']);
});

// When one of these fails after an upgrade, the library can take over that job.
test('the client library, unlike kubectl, renews no token and merges no files that share a name', async ({
  folder,
}) => {
  await signedInLongAgo(folder);
  const library = new KubeConfig();
  library.loadFromFile(folder.file('config'));
  await expect(library.applyToHTTPSOptions({})).rejects.toThrow('"server" must be an instance of URL');

  await folder.write({ copy: await folder.read('config') });
  vi.stubEnv('KUBECONFIG', [folder.file('config'), folder.file('copy')].join(delimiter));
  expect((await promisify(execFile)('kubectl', ['config', 'current-context'])).stdout).toBe('a\n');
  expect(() => new KubeConfig().loadFromDefault()).toThrow('Duplicate cluster');
});
