import { chmod } from 'node:fs/promises';
import { request } from 'node:https';
import { delimiter } from 'node:path';
import { json } from 'node:stream/consumers';
import { describe, expect, onTestFinished, vi } from 'vitest';
import { secretCredentials } from '../../../functions/adapters/cluster/secret-credentials.ts';
import { currentContextIn, kubeconfigCredentials } from '../../../functions/adapters/local/kubeconfig.ts';
import { fileSecrets } from '../../../functions/adapters/local/secrets.ts';
import { Renewing } from '../../../functions/adapters/renewing.ts';
import { showableCause } from '../../../functions/model/errors.ts';
import { test } from '../../sandbox/fixtures.ts';

/** Who the real API server takes a credential for. */
async function whoIs(credentials) {
  const { server, headers, tls } = await credentials();
  const url = `${server}/apis/authentication.k8s.io/v1/selfsubjectreviews`;
  const answer = await new Promise((resolve, reject) => {
    request(url, { method: 'POST', headers, ...tls, agent: false }, resolve)
      .on('error', reject)
      .end('{}');
  });
  return (await json(answer)).status.userInfo;
}

const kubeconfig = ({ server, certificate }, user, cluster = {}) =>
  JSON.stringify({
    'current-context': 'main',
    contexts: [{ name: 'main', context: { cluster: 'main', user: 'main' } }],
    clusters: [{ name: 'main', cluster: { server, 'certificate-authority-data': btoa(certificate.cert), ...cluster } }],
    users: [{ name: 'main', user }],
  });

async function expectRefusal(credentials, message) {
  const error = await credentials().catch((error) => error);
  expect(error).toSatisfy((thrown) => showableCause(thrown) !== undefined);
  expect(error.message).toMatch(message);
  expect(error.message).not.toContain('hunter2');
  expect(error.cause).toBeUndefined();
}

describe.each([
  ['a file', (file) => kubeconfigCredentials({ file })],
  ['a secret', (secret) => secretCredentials(fileSecrets(), { secret })],
])('a kubeconfig in %s', (_, open) => {
  test('is read again on every call', async ({ cluster, folder }) => {
    const credentials = open(folder.file('config'));
    for (const issued of [await cluster.issueCredential(), await cluster.issueCredential()]) {
      await issued.writeKubeconfig(folder.file('config'));
      expect(await whoIs(credentials)).toMatchObject({ username: issued.user });
    }
  });

  test('may hold a client certificate, a server name and a proxy', async ({ cluster, folder }) => {
    const { cert, key } = cluster.certificate;
    const user = { 'client-certificate-data': btoa(cert), 'client-key-data': btoa(key), exec: null };
    const more = { 'tls-server-name': 'sandbox.test', 'proxy-url': 'http://127.0.0.1:1' };
    await folder.write({ config: kubeconfig(cluster, user, more) });
    const credentials = open(folder.file('config'));
    expect(await whoIs(credentials)).toMatchObject({ username: 'sandbox' });
    expect(await credentials()).toMatchObject({ proxyUrl: more['proxy-url'], tls: { servername: 'sandbox.test' } });
  });

  test('may impersonate', async ({ cluster, folder }) => {
    const as = { as: 'writer', 'as-uid': '7', 'as-groups': ['shop'], 'as-user-extra': { 'a.test/why': ['fix'] } };
    await folder.write({ config: kubeconfig(cluster, { token: cluster.access.token, ...as }) });
    expect(await whoIs(open(folder.file('config')))).toEqual({
      username: 'writer',
      uid: '7',
      groups: ['shop', 'system:authenticated'],
      extra: { 'a.test/why': ['fix'] },
    });
  });

  test.for([
    ['users:\n- user: {token: hunter2\n- x', /config is not a kubeconfig: its YAML is broken on line 3/],
    ['users: hunter2', /config is not a kubeconfig: users: /],
    ['contexts: [{name: b, context: {}}, {name: a, context: {}}]', /has no current context. Choose one of: a, b/],
    ['{current-context: a, contexts: [{name: a, context: {cluster: c}}]}', /lacks a server for cluster "c"/],
    [
      '{current-context: a, contexts: [{name: a, context: {cluster: c}}], clusters: [{name: c, cluster: {server: s, proxy-url: "ftp://a:hunter2@p"}}]}',
      /proxy-url that is not an http, https or socks5 address/,
    ],
  ])('is refused without being quoted: %j', async ([config, message], { folder }) => {
    await folder.write({ config });
    await expectRefusal(open(folder.file('config')), message);
  });
});

describe('kubeconfig files', () => {
  test('are merged as by kubectl, each with paths of its own', async ({ cluster, folder }) => {
    const { cert, key } = cluster.certificate;
    const authority = { 'certificate-authority-data': '', 'certificate-authority': 'tls.crt' };
    const contexts = ['file', 'certificate'].map((name) => ({ name, context: { cluster: 'main', user: name } }));
    const users = [
      { name: 'file', user: { tokenFile: 'token' } },
      { name: 'certificate', user: { 'client-certificate': '../b/tls.crt', 'client-key': 'tls.key' } },
    ];
    await folder.write({
      'a/config': JSON.stringify({ 'current-context': 'file', contexts, users }),
      'a/token': `${cluster.access.token}\n`,
      'a/tls.key': key,
      'b/config': kubeconfig(cluster, {}, authority),
      'b/tls.crt': cert,
      'c/config': kubeconfig(cluster, {}, { server: 'https://127.0.0.1:1' }),
      'd/config': '# nothing yet\n',
    });
    const files = ['missing', 'a', 'b', 'c', 'd'].map((name) => folder.file(`${name}/config`));
    vi.stubEnv('KUBECONFIG', files.join(delimiter));

    expect(await whoIs(kubeconfigCredentials())).toMatchObject({ username: 'admin' });
    expect(await whoIs(kubeconfigCredentials({ context: 'certificate' }))).toMatchObject({ username: 'sandbox' });
    await expectRefusal(
      kubeconfigCredentials({ context: 'x' }),
      'no context "x". Choose one of: certificate, file, main.',
    );
  });

  test("give an oidc provider's stored token, and refuse the providers that kubectl does", async ({
    cluster,
    folder,
  }) => {
    const provided = async (name, config) => {
      await folder.write({ config: kubeconfig(cluster, { 'auth-provider': { name, config } }) });
      return kubeconfigCredentials({ file: folder.file('config') });
    };
    expect(await whoIs(await provided('oidc', { 'id-token': cluster.access.token }))).toMatchObject({
      username: 'admin',
    });
    await expectRefusal(await provided('oidc', { 'refresh-token': 'hunter2' }), 'Sign in again');
    await expectRefusal(await provided('gcp', { 'access-token': 'hunter2' }), 'Replace that with its exec plugin');
  });

  test('default to the one at home, and to nothing else', async ({ cluster, folder }) => {
    vi.stubEnv('KUBECONFIG', '');
    vi.stubEnv('HOME', folder.path);
    await expectRefusal(kubeconfigCredentials(), `There is no kubeconfig at ${folder.file('.kube/config')}`);
    await folder.write({ '.kube/config': kubeconfig(cluster, { token: cluster.access.token }) });
    expect(await whoIs(kubeconfigCredentials())).toMatchObject({ username: 'admin' });
  });
});

describe('in a pod', () => {
  const account = 'var/run/secrets/kubernetes.io/serviceaccount';

  function enterPod(cluster, folder) {
    const { hostname, port } = new URL(cluster.server);
    const env = { KUBECONFIG: '', HOME: folder.path, KUBERNETES_SERVICE_HOST: hostname, KUBERNETES_SERVICE_PORT: port };
    for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
    return env;
  }

  test('the service account is used, and its token is read again as it rotates', async ({ cluster, folder }) => {
    enterPod(cluster, folder);
    const renewing = new Renewing(kubeconfigCredentials({ context: 'in-cluster', podRoot: folder.path }));
    vi.useFakeTimers({ toFake: ['Date'] });
    onTestFinished(() => void vi.useRealTimers());
    for (const { token, user } of await Promise.all([cluster.issueCredential(), cluster.issueCredential()])) {
      await folder.write({ [`${account}/token`]: token, [`${account}/ca.crt`]: cluster.access.ca });
      expect(await whoIs(() => renewing.current())).toMatchObject({ username: user });
      vi.setSystemTime(Date.now() + 60_000);
    }
    expect(await currentContextIn()).toBe('in-cluster');
  });

  test('the service account stands in for no other context or kubeconfig', async ({ cluster, folder }) => {
    enterPod(cluster, folder);
    const open = (options) => kubeconfigCredentials({ podRoot: folder.path, ...options });
    await expectRefusal(open({}), 'Set automountServiceAccountToken');
    await expectRefusal(open({ context: 'staging' }), 'no context "staging". Choose one of: in-cluster.');
    await expectRefusal(open({ file: folder.file('typo') }), 'There is no kubeconfig');
    await folder.write({ '.kube/config': kubeconfig(cluster, { token: cluster.access.token }) });
    expect(await whoIs(open({}))).toMatchObject({ username: 'admin' });
    vi.stubEnv('KUBECONFIG', folder.file('typo'));
    await expectRefusal(open({}), 'There is no kubeconfig');
  });
});

describe('an exec plugin', () => {
  const apiVersion = 'client.authentication.k8s.io/v1';

  async function withPlugin(cluster, folder, script, more = {}) {
    const exec = { apiVersion, command: './plugin', args: [folder.path], ...more };
    await folder.write({ config: kubeconfig(cluster, { exec }), plugin: `#!/bin/sh\n${script}` });
    await chmod(folder.file('plugin'), 0o755);
    return kubeconfigCredentials({ file: folder.file('config') });
  }

  test('runs for every credential, and is told about the cluster', async ({ cluster, folder }) => {
    const script = 'printf %s "$KUBERNETES_EXEC_INFO" > "$1/info"; cat "$1/$ANSWER"';
    const more = { env: [{ name: 'ANSWER', value: 'answer' }], provideClusterInfo: true };
    const credentials = await withPlugin(cluster, folder, script, more);
    const answer = (status) => folder.write({ answer: JSON.stringify({ apiVersion, kind: 'ExecCredential', status }) });

    await answer({ token: cluster.access.token, expirationTimestamp: '2100-01-01T00:00:00Z' });
    expect(await whoIs(credentials)).toMatchObject({ username: 'admin' });
    expect(await credentials()).toMatchObject({ expiresAt: Date.UTC(2100, 0) });
    expect(JSON.parse(await folder.read('info'))).toMatchObject({
      apiVersion,
      spec: { interactive: false, cluster: { server: cluster.server } },
    });

    await answer({ clientCertificateData: cluster.certificate.cert, clientKeyData: cluster.certificate.key });
    expect(await whoIs(credentials)).toMatchObject({ username: 'sandbox' });
  });

  test.for([
    ['fails', 'echo hunter2; echo "the session ended" >&2; exit 1', {}, /plugin failed.*\nthe session ended/],
    ['prints something else', 'echo hunter2', {}, /printed no ExecCredential/],
    ['is not there', '', { command: './other', installHint: 'Get it first.' }, /other was not found. Get it first./],
  ])('that %s is named', async ([, script, more, message], { cluster, folder }) => {
    await expectRefusal(await withPlugin(cluster, folder, script, more), message);
  });
});

describe('a secret', () => {
  test('may be a bare token', async ({ cluster, folder }) => {
    const { server, token, ca } = cluster.access;
    await folder.write({ token });
    for (const certificateAuthority of [ca, btoa(ca)]) {
      const credentials = secretCredentials(fileSecrets(), {
        secret: folder.file('token'),
        server,
        certificateAuthority,
      });
      expect(await whoIs(credentials)).toMatchObject({ username: 'admin' });
    }
  });

  test.for([
    ['', undefined, /is missing or empty/],
    ['hunter2', undefined, /give the cluster's server too/],
    ['token: hunter2', 'https://127.0.0.1:1', /is not a bearer token/],
  ])('of the wrong sort is refused: %j', async ([secret, server, message], { folder }) => {
    await folder.write({ secret });
    await expectRefusal(secretCredentials(fileSecrets(), { secret: folder.file('secret'), server }), message);
  });

  test('may neither run a program nor name a file', async ({ cluster, folder }) => {
    const file = folder.file('hunter2');
    const user = {
      exec: { apiVersion: 'v1', command: file },
      'auth-provider': { name: 'gcp', config: { 'cmd-path': file } },
      tokenFile: file,
      'client-certificate': file,
      'client-key': file,
    };
    await folder.write({ secret: kubeconfig(cluster, user, { 'certificate-authority': file }) });
    const fields = [...Object.keys(user), 'certificate-authority'].join(' and ');
    await expectRefusal(secretCredentials(fileSecrets(), { secret: folder.file('secret') }), `uses ${fields}, but`);
  });
});
