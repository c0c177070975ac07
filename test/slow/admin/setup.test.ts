import { stat } from 'node:fs/promises';
import { expect, onTestFinished } from 'vitest';
import { rotateWebhookSecret, storePrivateKey } from '../../../cli/admin/setup.ts';
import { appNeeds } from '../../../functions/adapters/github/app.ts';
import { startSetup, test } from '../../e2e/admin/fixtures.ts';
import { cli } from '../../sandbox/cli.ts';
import { startFaultProxy } from '../../sandbox/fault-proxy.ts';
import { refuse } from '../../sandbox/faults.ts';
import { newPrivateKey } from '../../sandbox/github/apps.ts';
import { configMap, stacksFile, yaml } from '../../sandbox/manifests.ts';

test('setup makes an App that gets a first plan, and shows no secret', async ({ deployed, github, repo, cluster }) => {
  const before = await deployed.run('doctor');
  expect(before.stdout).toContain('FAILED   This deployment has no GitHub App yet. Run `lockstep setup`.');

  const setup = await startSetup(['--deployment', deployed.name]);
  expect(setup.action).toContain(`${github.webUrl}/organizations/example/settings/apps/new?state=`);
  expect(setup.manifest.public).toBe(false);
  expect((await fetch(`${setup.url.origin}/?code=another&state=wrong`)).status).toBe(403);
  const { status, stdout, stderr, page } = await setup.submit();

  const app = github.apps.at(-1);
  expect(status).toBe(0);
  expect({ permissions: app.permissions, events: app.events }).toEqual(appNeeds);
  for (const text of [stdout, page]) expect(text).toContain(`${github.webUrl}/apps/lockstep-example/installations/new`);
  for (const secret of [app.webhookSecret, app.privateKey.split('\n')[1]])
    expect(stdout + stderr + page).not.toContain(secret);

  await repo.install(app);
  const files = { 'lockstep.yaml': stacksFile(cluster.namespace, 'shop'), 'shop/a.yaml': yaml(configMap('greeting')) };
  const pull = await repo.openPullRequest(files);
  await deployed.settle();
  expect(pull.comments()[0].body).toContain('greeting');
  expect((await deployed.run('doctor')).status).toBe(0);

  const again = await deployed.run('setup');
  expect(again).toMatchObject({ status: 1, stderr: expect.stringContaining(`already holds the key of App ${app.id}`) });
});

test('a key that cannot be stored is saved in a file, from which setup finishes', async ({
  moto,
  ready,
  github,
  folder,
}) => {
  const proxy = await startFaultProxy({ service: 'dynamodb', target: moto.url });
  onTestFinished(() => proxy.stop());
  const env = { TMPDIR: folder.path, AWS_ENDPOINT_URL_SECRETS_MANAGER: proxy.url };
  const setup = await startSetup(['--deployment', ready.name, '--replace'], env);
  proxy.rule = () => refuse(403);
  const { status, stderr } = await setup.submit();
  const app = github.apps.at(-1);
  expect(status).toBe(1);
  expect(stderr).toContain('secretsmanager:PutSecretValue');
  expect(stderr).not.toContain(app.privateKey.split('\n')[1]);
  const [, appId, file] = /--replace --app-id (\d+) --private-key-file (\S+),/.exec(stderr);
  expect((await stat(file)).mode & 0o777).toBe(0o600);

  const site = { config: ready.config, vault: { ...ready.vault, cacheMs: 0 }, tell() {} };
  const privateKey = await folder.read(file.slice(folder.path.length));
  await storePrivateKey(site, { privateKey, appId: Number(appId), replace: true });
  expect(await ready.vault.readApp()).toEqual({ appId: app.id, privateKey: app.privateKey });
  expect(await ready.vault.readWebhookSecret()).toBe(app.webhookSecret);
});

test('a private key is stored only if GitHub accepts it', async ({ ready, github, folder }) => {
  const old = await ready.vault.readApp();
  await folder.write({ 'new.pem': newPrivateKey() });
  const refused = await ready.run('setup', '--private-key-file', 'new.pem');
  expect(refused).toMatchObject({ status: 1, stderr: expect.stringContaining('nothing was stored') });
  expect(await ready.vault.readApp()).toEqual(old);

  github.app.privateKey = await folder.read('new.pem');
  expect((await ready.run('setup', '--private-key-file', 'new.pem')).status).toBe(0);
  expect(await ready.vault.readApp()).toEqual({ ...old, privateKey: github.app.privateKey });
});

test('GitHub learns of a new webhook secret only once it is stored, and no webhook is lost', async ({
  ready,
  github,
  repo,
}) => {
  const old = github.app.webhookSecret;
  async function writeWebhookSecret(secret) {
    await ready.vault.writeWebhookSecret(secret);
    expect(github.app.webhookSecret).toBe(old);
    await repo.openPullRequest({ a: 'between' });
  }
  await rotateWebhookSecret({
    config: ready.config,
    vault: { ...ready.vault, cacheMs: 0, writeWebhookSecret },
    tell() {},
  });
  await repo.openPullRequest({ a: 'after' });
  await ready.settle();

  expect(github.app.webhookSecret).not.toBe(old);
  for (const number of [1, 2]) expect(repo.checks(repo.pullRequest(number).head)).toHaveLength(1);
});

test.for([
  ['example/shop', true],
  ['writer/shop', false],
])('a personal App for %s is public: %s', async ([name, isPublic], { github: { apiUrl, webUrl }, folder }) => {
  const repositories = [{ name, clusters: [{ name: 'staging' }] }];
  const config = { repositories, clusters: { staging: { context: 'sandbox' } }, github: { apiUrl, webUrl } };
  await folder.write({ 'config.yaml': yaml(config) });
  const args = ['--folder', folder.file('app'), '--config', folder.file('config.yaml'), '--personal'];
  const setup = await startSetup([...args, '--webhook-url', `${webUrl}/hook`]);
  expect(setup.manifest.public).toBe(isPublic);
  await setup.submit();
});

test('without an address the App has no webhook, and it may be asked to read teams', async ({
  github: { apiUrl, webUrl },
  folder,
}) => {
  const repositories = [{ name: 'example/shop', clusters: [{ name: 'staging' }] }];
  const config = { repositories, clusters: { staging: { context: 'sandbox' } }, github: { apiUrl, webUrl } };
  await folder.write({ 'config.yaml': yaml(config) });
  const setup = await startSetup([
    '--folder',
    folder.file('app'),
    '--config',
    folder.file('config.yaml'),
    '--read-teams',
  ]);
  expect(setup.manifest).not.toHaveProperty('hook_attributes');
  expect(setup.manifest.default_permissions).toEqual({ ...appNeeds.permissions, members: 'read' });
  expect((await setup.submit()).stdout.trim()).toMatch(/lockstep serve .*private-key\.pem$/);
});

test('for lockstep serve, the secrets go into a folder and are rotated there', async ({ github, folder }) => {
  const repositories = ['writer/shop', 'example/shop'].map((name) => ({ name, clusters: [{ name: 'staging' }] }));
  const { apiUrl, webUrl } = github;
  const config = { repositories, clusters: { staging: { context: 'sandbox' } }, github: { apiUrl, webUrl } };
  await folder.write({ 'config.yaml': yaml(config) });
  const args = ['--folder', folder.file('app'), '--config', folder.file('config.yaml')];

  const setup = await startSetup([...args, '--personal', '--webhook-url', `${webUrl}/hook`]);
  expect(setup.action).toContain(`${webUrl}/settings/apps/new`);
  expect(setup.manifest.public).toBe(true);
  const { stdout } = await setup.submit();
  const app = github.apps.at(-1);
  expect(stdout).toContain(`--app-id ${app.id} --private-key-file ${folder.file('app/private-key.pem')}`);
  expect(await folder.read('app/private-key.pem')).toBe(app.privateKey);

  const first = await folder.read('app/webhook-secret');
  expect((await cli(['setup', ...args, '--rotate-webhook-secret'])).status).toBe(0);
  expect(app.webhookSecret).not.toBe(first);
  expect(await folder.read('app/webhook-secret')).toBe(app.webhookSecret);

  github.failNext({ match: 'PATCH', status: 422 });
  expect((await cli(['setup', ...args, '--rotate-webhook-secret'])).stderr).toContain('GitHub was not told');
});
