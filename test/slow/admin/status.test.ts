import { execFileSync } from 'node:child_process';
import { expect } from 'vitest';
import { test } from '../../e2e/admin/fixtures.ts';
import { cli } from '../../sandbox/cli.ts';
import { configMap, stacksFile, yaml } from '../../sandbox/manifests.ts';

const greeting = (text) => ({ 'shop/greeting.yaml': yaml(configMap('greeting', { text })) });
const byName = ({ json }) => Object.fromEntries(json().stacks.map((stack) => [stack.name, stack]));

test('an incident is handled from a laptop while GitHub is down', async ({ ready, github, repo, cluster, folder }) => {
  const stacks = { 'lockstep.yaml': stacksFile(cluster.namespace, 'shop') };
  const pull = await repo.openPullRequest({ ...stacks, ...greeting('merged') });
  await pull.merge();
  await ready.settle();
  const commit = repo.tip();
  const recover = github.failNext({ times: Number.POSITIVE_INFINITY });
  const callsBefore = github.calls.length;

  expect((await ready.run('pause', 'shop', '--reason', 'Outage')).status).toBe(0);
  await folder.write({ ...stacks, ...greeting('hotfix') });
  const access = ['--kubeconfig', cluster.kubeconfig, '--context', 'sandbox'];
  expect((await ready.run('apply', '--yes', '--ignore-pause', ...access)).status).toBe(0);
  expect(byName(await ready.run('status', '--json')).shop).toEqual({
    name: 'shop',
    status: 'paused',
    commit,
    health: 'healthy',
    healthSeenAt: expect.any(String),
    pause: { by: expect.stringContaining('@'), reason: 'Outage', at: expect.any(String) },
    lease: null,
    pending: 0,
    waitsFor: 'lockstep resume shop',
    lastRun: expect.objectContaining({ commit: null, status: 'applied' }),
    errors: [],
  });

  const { runs } = (await ready.run('history', '--json')).json();
  expect(runs).toMatchObject([
    { stack: 'shop', commit: null, changes: [{ name: 'greeting', action: 'update', result: 'applied' }] },
    { stack: 'shop', commit, by: expect.stringContaining('(#1)'), changes: [{ action: 'create' }] },
  ]);
  expect((await ready.run('resume', 'shop', '--yes', ...access)).status).toBe(0);
  expect(byName(await ready.run('status', '--json')).shop.status).toBe('queued');
  expect(github.calls).toHaveLength(callsBefore);

  recover();
  await ready.resync();
  await ready.settle();
  expect((await cluster.get('configmap/greeting')).data.text).toBe('merged');
  const after = byName(await ready.run('status', '--json')).shop;
  expect(after).toMatchObject({ status: 'applied', pause: null, lastRun: { commit } });
});

test('status says what each stack waits for', async ({ ready, repo, cluster }) => {
  const stacks = ['shop', 'broken', { name: 'later', dependsOn: ['broken'] }, { name: 'manual', apply: 'manual' }];
  await repo.push({
    'lockstep.yaml': stacksFile(cluster.namespace, ...stacks),
    ...greeting('hello'),
    'broken/a.yaml': yaml({ ...configMap('broken'), dta: {} }),
    'later/a.yaml': yaml(configMap('later')),
    'manual/a.yaml': yaml(configMap('manual')),
    'shop/old.yaml': yaml(configMap('old')),
  });
  await ready.settle();
  const first = repo.tip();
  await repo.push({ 'shop/old.yaml': null });
  await ready.settle();
  const lease = ready.store.leaseOn('shop', 'writer@laptop');
  await lease.take();

  const [document, text] = await Promise.all([ready.run('status', '--json'), ready.run('status')]);
  await lease.release();
  expect(byName(document)).toMatchObject({
    broken: {
      status: 'failed',
      commit: null,
      waitsFor: expect.stringContaining('next try'),
      errors: [{ file: 'broken/a.yaml' }],
    },
    later: { status: 'waiting', waitsFor: expect.stringMatching(/^broken, /), lastRun: null },
    manual: { status: 'manual', waitsFor: expect.stringContaining(`a person, to apply ${first.slice(0, 7)}`) },
    shop: { status: 'held', commit: first, lease: { holder: 'writer@laptop' } },
  });
  expect(text.stdout).toMatch(
    /^shop +held +\w{7} .*\n {2}Lease: writer@laptop\n {2}Waits for: a person, to approve 1 delete/m,
  );
});

test("among several repositories, the folder's remote or --repository chooses", async ({
  ready,
  github,
  repo,
  cluster,
  folder,
}) => {
  await repo.push({ 'lockstep.yaml': stacksFile(cluster.namespace, 'shop'), ...greeting('hello') });
  await ready.settle();
  const blog = await github.createRepository('example/blog', { 'README.md': 'The blog\n' });
  ready.config.repositories.push({ ...ready.config.repositories[0], name: blog.fullName });

  const [unsettled, stateless, unknown] = await Promise.all([
    ready.run('status'),
    ready.run('status', '--repository', 'example/blog'),
    ready.run('status', '--repository', 'example/other'),
  ]);
  expect(unsettled.stderr).toContain('Give --repository one of: example/shop, example/blog.');
  expect(stateless.stderr).toContain(`repositories/${blog.id}?table=${ready.table} holds no state yet`);
  expect(unknown.stderr).toContain('does not serve example/other');

  execFileSync('git', ['init', '--quiet', folder.path]);
  execFileSync('git', ['-C', folder.path, 'remote', 'add', 'origin', 'git@github.test:Example/shop.git']);
  ready.lambda.crashes = true;
  const { stdout } = await cli(['state', 'show', folder.path], { env: { LOCKSTEP_DEPLOYMENT: ready.name } });
  expect(stdout).toContain('shop: 1 object confirmed');
});

test('status and history read a state folder, and a damaged state hides no other', async ({ cluster, folder }) => {
  const run = (...args) => cli(args, { cwd: folder.path, env: { KUBECONFIG: cluster.kubeconfig } });
  const stacks = stacksFile(cluster.namespace, 'blog', 'shop');
  await folder.write({ 'lockstep.yaml': stacks, 'blog/a.yaml': yaml(configMap('blog')), ...greeting('hello') });
  await run('apply', '--yes', '--context', 'sandbox');
  await folder.write({ '.lockstep/state/blog.json': '{' });

  const [status, newest, ofBlog] = await Promise.all([
    run('status', '--json'),
    run('history', '--limit', '1'),
    run('history', '--stack', 'blog', '--json'),
  ]);
  expect(status.status).toBe(1);
  expect(byName(status)).toMatchObject({
    blog: { status: 'unknown', errors: [{ message: expect.stringContaining('state rebuild') }] },
    shop: { status: 'applied', commit: null, health: 'healthy' },
  });
  expect(newest.stdout).toMatch(/^.* UTC {2}shop {2}from a terminal by .*: applied, healthy\n {2}create .*greeting\n$/);
  expect(ofBlog.json().runs).toMatchObject([{ stack: 'blog' }]);
});
