import { execFile } from 'node:child_process';
import { chmod } from 'node:fs/promises';
import { delimiter } from 'node:path';
import { promisify } from 'node:util';
import { describe, expect, test, vi } from 'vitest';
import { fileSecrets } from '../../../functions/adapters/local/secrets.ts';
import { TransientError } from '../../../functions/model/errors.ts';
import { operatorLogins, userLogins } from '../../../functions/wiring/logins.ts';
import { folderWith } from '../manifests/support.ts';
import { echo, fetcherFor, renderShop, repository, useHelm } from './support.ts';

useHelm();

const login = `Basic ${btoa('robot:hunter:2')}`;
const kinds = [
  ['an HTTP repository', 'url', {}],
  ['a registry that takes the login', 'oci', {}],
  ['a registry with a token service', 'oci', { tokenHost: (own) => own }],
];

async function published(options) {
  const charts = await repository({ login, ...options });
  return { ...charts, ...(await charts.publish(echo('web'))) };
}

async function render(address, logins) {
  const entry = `helm: {chart: web, repository: '${address}', version: 1.0.0}`;
  return renderShop({}, { entry, fetcher: await fetcherFor(['127.0.0.1:*'], { logins }) });
}

async function operators(host, { content = 'robot:hunter:2\n', ...more } = {}) {
  const secret = (await folderWith({ login: content })).file('login');
  return operatorLogins({ chartLogins: [{ host, secret, ...more }] }, fileSecrets());
}

describe.each(kinds)('%s', (_, kind, options) => {
  test("gets the operator's login, and the host that it redirects to gets none", async () => {
    const [charts, bucket] = [await published(options), await repository()];
    charts.routes.set(charts.blob, `http://${bucket.host}/layer`).set(charts.file, `http://${bucket.host}/layer`);
    bucket.routes.set('/layer', charts.archive);
    expect((await render(charts[kind], await operators(charts.host))).names).toEqual(['shop-web']);
    expect(bucket.requests).toEqual([{ path: '/layer' }]);
  });

  test("gets no other host's login, and a wrong one is tried again later", async () => {
    const charts = await published(options);
    const { errors } = await render(charts[kind], await operators('charts.example.com'));
    expect(errors).toEqual([expect.stringMatching(/^lockstep.yaml:5: .*status 401.*under chartLogins/)]);
    expect(charts.requests).not.toContainEqual(expect.objectContaining({ authorization: login }));

    const refused = await render(charts[kind], await operators(charts.host, { content: 'robot:old' })).catch((e) => e);
    expect(refused).toBeInstanceOf(TransientError);
    expect(refused.message).toContain('refused the login');
  });

  test('gets the login that Helm has stored', async () => {
    const [charts, home] = [await published(options), await folderWith({ 'config.json': '{"auths":{"a":{}}}' })];
    vi.stubEnv('HELM_REGISTRY_CONFIG', home.file('config.json'));
    vi.stubEnv('HELM_REPOSITORY_CONFIG', home.file('repositories.yaml'));
    vi.stubEnv('HELM_REPOSITORY_CACHE', home.file('cache'));
    expect((await render(charts[kind], userLogins())).errors).toEqual([expect.stringContaining('Run helm re')]);

    const words =
      kind === 'oci' ? ['registry', 'login', charts.host, '--plain-http'] : ['repo', 'add', 'a', charts.url];
    await promisify(execFile)('helm', [...words, '--username', 'robot', '--password', 'hunter:2']);
    expect((await render(charts[kind], userLogins())).names).toEqual(['shop-web']);
  });
});

test('a token service at another host gets the login only if the operator names it', async () => {
  const tokens = await repository({ login });
  const charts = await published({ tokenHost: () => tokens.host });
  expect((await render(charts.oci, await operators(charts.host))).errors).toEqual([
    expect.stringContaining('tokenHost'),
  ]);
  expect(tokens.requests).toEqual([{ path: '/token' }]);
  expect((await render(charts.oci, await operators(charts.host, { tokenHost: tokens.host }))).errors).toEqual([]);
});

test('an archive that the index places at another host is fetched without the login', async () => {
  const [charts, mirror] = [await published(), await published({ login: undefined })];
  const entries = { web: [{ version: '1.0.0', urls: [`http://${mirror.host}${mirror.file}`] }] };
  charts.routes.set('/charts/index.yaml', Buffer.from(JSON.stringify({ entries })));
  expect((await render(charts.url, await operators(charts.host))).names).toEqual(['shop-web']);
  expect(mirror.requests).toEqual([{ path: mirror.file }]);
});

test('a secret in another form is not sent, and a public chart needs none', async () => {
  const [charts, open] = [await published(), await published({ login: undefined })];
  const content = '{"password": "hunter2"}';
  await expect(render(charts.oci, await operators(charts.host, { content }))).rejects.toThrow(/USER:PASSWORD\.$/);
  expect((await render(open.oci, await operators(open.host, { content }))).errors).toEqual([]);
});

test("without a login of Helm's, Docker's counts, also from a credential helper", async () => {
  const [charts, other] = [await published(), await published()];
  const docker = await folderWith({
    'config.json': '{"credsStore": "vault"}',
    'docker-credential-vault': `#!/bin/sh
[ "$1 $(cat)" = "get ${charts.host}" ] || { echo credentials not found in native keychain; exit 1; }
echo '{"Username": "robot", "Secret": "hunter:2"}'`,
  });
  await chmod(docker.file('docker-credential-vault'), 0o755);
  vi.stubEnv('DOCKER_CONFIG', docker.path);
  vi.stubEnv('PATH', [docker.path, process.env.PATH].join(delimiter));
  expect((await render(charts.oci, userLogins())).names).toEqual(['shop-web']);
  expect((await render(other.oci, userLogins())).errors).toEqual([expect.stringContaining('helm registry login')]);
});
