import { rm } from 'node:fs/promises';
import { expect, onTestFinished } from 'vitest';
import { cli, startCli } from '../../sandbox/cli.ts';
import { deployment, stacksFile, yaml } from '../../sandbox/manifests.ts';
import { test as base } from '../../sandbox/service-fixtures.ts';
import { until } from '../../sandbox/until.ts';

const web = (options) => ({ 'shop/web.yaml': yaml(deployment('web', options)) });

const configOf = (github, repository: string, context = 'sandbox') =>
  yaml({
    repositories: [{ name: repository, clusters: [{ name: 'staging' }] }],
    clusters: { staging: { context } },
    github: { apiUrl: github.apiUrl, webUrl: github.webUrl },
  });

const test = base.extend({
  /** Starts `lockstep serve` in a folder that holds its files. Later flags win. */
  async serve({ github, repo, cluster, folder }, use) {
    await folder.write({
      'service.yaml': configOf(github, repo.fullName),
      'app.pem': github.app.privateKey,
      'webhook-secret': `${github.app.webhookSecret}\n`,
    });
    const files = ['--config=service.yaml', '--private-key-file=app.pem', '--webhook-secret-file=webhook-secret'];
    const usual = [...files, `--app-id=${github.app.id}`, `--kubeconfig=${cluster.kubeconfig}`, '--port=0'];
    await use((...flags: string[]) => {
      const server = startCli(['serve', ...usual, ...flags], { cwd: folder.path });
      onTestFinished(async () => {
        server.child.kill('SIGKILL');
        await server.ended;
      });
      const told = async (pattern: RegExp) =>
        (await until(`serve says ${pattern}`, () => pattern.exec(server.output.stderr)))[1];
      return { ...server, told };
    });
  },
});

test('serve takes a pull request from webhook to cluster, and after SIGTERM and a restart catches up', async ({
  serve,
  github,
  repo,
  cluster,
  folder,
}) => {
  const live = async () => (await cluster.get('deployment/web'))?.spec;
  const first = serve();
  const url = await first.told(/webhooks at (\S+)\n/);
  const state = await first.told(/state at (\S+)\n/);
  expect(state).toBe(folder.file(`.lockstep/repositories/${repo.id}`));
  expect((await fetch(url, { method: 'POST', body: '{}' })).status).toBe(401);
  github.sendWebhooksTo(url);

  await repo.push({ 'lockstep.yaml': stacksFile(cluster.namespace, 'shop'), ...web({ replicas: 1 }) });
  await expect.poll(() => repo.checks()[0]?.conclusion).toBe('success');
  const pull = await repo.openPullRequest(web({ replicas: 1, image: 'web:slow' }));
  await expect.poll(() => pull.comments()[0]?.body).toContain('web:1.0 → web:slow');
  await pull.merge();
  await expect.poll(async () => (await live()).template.spec.containers[0].image).toBe('web:slow');

  const metrics = await fetch(`${url}metrics`);
  expect(metrics.headers.get('content-type')).toContain('version=0.0.4');
  expect((await metrics.text()).split('\n')).toEqual(
    expect.arrayContaining([
      'lockstep_failures_total 0',
      'lockstep_stuck_stacks 0',
      expect.stringMatching(/^lockstep_time_to_comment_seconds_count [1-9]/),
      expect.stringMatching(/^lockstep_last_resync_timestamp_seconds [1-9]/),
    ]),
  );

  // The apply is waiting for its rollout.
  first.child.kill('SIGTERM');
  const { status, stdout } = await first.ended;
  expect(status).toBe(0);
  const log = stdout.trim().split('\n');
  expect(log.map((line) => JSON.parse(line)).filter(({ level }) => level !== 'info')).toEqual([]);

  await cluster.releaseSlowPods();
  await repo.push(web({ replicas: 2, image: 'web:slow' }));
  expect(github.webhooks.deliveries.at(-1).status).toBe('unanswered');
  serve();
  await expect.poll(() => repo.checks()[0]?.conclusion).toBe('success');
  expect((await live()).replicas).toBe(2);
  const { stacks } = (await cli(['state', 'show', '--state', state, '--json'], { cwd: folder.path })).json();
  expect(stacks).toMatchObject([{ name: 'shop', objects: [{ name: 'web' }], pending: [] }]);
});

test('without a webhook secret, serve plans, obeys and applies by polling', async ({
  serve,
  github,
  repo,
  cluster,
}) => {
  // Each start polls at once, which spares the wait for the next poll.
  async function pollUntil(isDone: () => unknown) {
    const server = serve('--webhook-secret-file=');
    const url = await server.told(/polls GitHub .* at (\S+)\n/);
    expect((await fetch(url, { method: 'POST', body: '{}' })).status).toBe(401);
    await until('the poll has had its effect', isDone);
    server.child.kill('SIGTERM');
    expect((await server.ended).status).toBe(0);
  }
  const pull = await repo.openPullRequest({ 'lockstep.yaml': stacksFile(cluster.namespace, 'shop'), ...web({}) });
  await pull.say('/lockstep help');
  await pollUntil(() => pull.comments().some(({ body }) => body.includes('/lockstep resume')));
  expect(pull.checks()).toMatchObject([{ conclusion: 'success' }]);
  await pull.merge();
  await pollUntil(() => repo.checks()[0]?.conclusion === 'success');
  expect(await cluster.get('deployment/web')).toBeDefined();
  expect(github.webhooks.deliveries).toEqual([]);
});

test('serve refuses to start on a mistake, and names it', async ({ serve, github, folder }) => {
  await folder.write({ 'misspelt.yaml': configOf(github, 'example/shop').replace('name: staging', 'name: stagin') });
  const mistakes = {
    '--config=missing.yaml': /missing\.yaml.*cannot be read/s,
    '--config=misspelt.yaml': /misspelt\.yaml:4.*"stagin" is not listed/s,
    '--private-key-file=webhook-secret': /webhook-secret.*not a private key/s,
    '--webhook-secret-file=missing': /missing.*webhook secret/s,
    '--app-id=Iv1.abc': /App ID/,
    '--port=70000': /up to 65535/,
    [`--port=${new URL(github.webUrl).port}`]: /EADDRINUSE.*--port/,
  };
  for (const [flag, message] of Object.entries(mistakes)) {
    const { status, stderr } = await serve(flag).ended;
    expect({ status, stderr }).toEqual({ status: 1, stderr: expect.stringMatching(message) });
    expect(stderr).not.toContain(github.app.webhookSecret);
  }
});

test('serve warns at its start of a repository, cluster or state that it cannot reach', async ({
  serve,
  github,
  folder,
}) => {
  await folder.write({ 'service.yaml': configOf(github, 'example/other', 'elsewhere') });
  const server = serve();
  expect(await server.told(/Warning: example\/other: (.*)\n/)).toContain('not installed');
  expect(await server.told(/Warning: cluster staging: (.*)\n/)).toContain('elsewhere');

  await folder.write({ 'service.yaml': configOf(github, 'example/shop') });
  expect(await serve('--state=app.pem').told(/Warning: example\/shop: (.*)\n/)).toContain('app.pem');
});

test('serve is healthy while GitHub refuses it, and ready once it can write its state', async ({
  serve,
  github,
  folder,
}) => {
  await folder.write({ 'service.yaml': configOf(github, 'example/other'), volume: 'A file is in the way.' });
  const url = await serve('--state=volume').told(/webhooks at (\S+)\n/);
  const statusOf = async (path, method = 'GET') => (await fetch(url + path, { method })).status;
  await expect.poll(async () => (await fetch(`${url}metrics`)).text()).toContain('\nlockstep_failures_total 1\n');
  expect([await statusOf('healthz'), await statusOf('readyz'), await statusOf('other')]).toEqual([200, 503, 405]);

  await rm(folder.file('volume'));
  expect([await statusOf('readyz?verbose'), await statusOf('healthz', 'HEAD')]).toEqual([200, 200]);
});
