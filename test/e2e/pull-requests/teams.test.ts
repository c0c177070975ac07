import { expect } from 'vitest';
import { cli } from '../../sandbox/cli.ts';
import { secret, stacksFile, yaml } from '../../sandbox/manifests.ts';
import { checkOn, commentOn, settings, web } from '../../sandbox/team.ts';
import { test } from './fixtures.ts';

const verbs = ['get', 'list', 'create', 'patch', 'delete'];
const withoutSecrets = [
  { apiGroups: ['', 'apps'], resources: ['configmaps', 'deployments'], verbs },
  { apiGroups: ['', 'apps'], resources: ['pods', 'events', 'replicasets'], verbs: ['get', 'list'] },
];
const login = { 'shop/login.yaml': yaml(secret('login', { word: 'open sesame' })) };

/** As NAMESPACE/NAME. */
const accountOf = ({ user }) => user.split(':').slice(2).join('/');

test("the API server holds a stack to its ServiceAccount, and a pull request to the base branch's", async ({
  cluster,
  lockstep,
  team,
}) => {
  const { namespace } = cluster;
  const [narrow, wide] = await Promise.all([
    cluster.issueCredential({ namespace, rules: withoutSecrets }),
    cluster.issueCredential({ namespace }),
  ]);
  const as = (account) => ({
    'lockstep.yaml': stacksFile(namespace, { name: 'shop', serviceAccount: accountOf(account) }),
  });
  const first = await team.land({ ...as(narrow), ...settings('shop', { v: '1' }), ...web('shop', {}) });
  expect(commentOn(first)).toContain('Applied and healthy');

  const widening = await team.open({ ...as(wide), ...login });
  expect(checkOn(widening).conclusion).toBe('failure');
  expect(commentOn(widening)).toMatch(RegExp(`${narrow.user}.* cannot \\w+ resource "secrets"`));
  const { stdout } = await cli(['show', String(widening.number), '--state', lockstep.store.url]);
  expect(stdout.split('\n').slice(0, 3)).toEqual([
    'This pull request changes the controls',
    '  Changes the stack shop',
    `    serviceAccount was ${accountOf(narrow)} and is now ${accountOf(wide)}`,
  ]);

  await team.settled(widening.close());
  const pull = await team.open(login);
  await team.merge(pull);
  expect(commentOn(pull)).toContain('Apply failed');
  expect(await cluster.get('secret/login')).toBeUndefined();

  await team.land(as(wide));
  expect(await cluster.get('secret/login')).toBeDefined();
});

test('a credential that may only impersonate one ServiceAccount is enough, and no other is within its reach', async ({
  cluster,
  folder,
}) => {
  const { namespace } = cluster;
  const account = accountOf(await cluster.issueCredential({ namespace, rules: withoutSecrets }));
  const resourceNames = [account.split('/')[1]];
  const rules = [{ apiGroups: [''], resources: ['serviceaccounts'], resourceNames, verbs: ['impersonate'] }];
  await (await cluster.issueCredential({ rules })).writeKubeconfig(folder.file('kubeconfig'));
  async function run(serviceAccount, ...command) {
    await folder.write({
      'lockstep.yaml': stacksFile(namespace, { name: 'shop', cluster: 'sandbox', serviceAccount }),
    });
    const result = await cli([...command, folder.path, '--json'], { env: { KUBECONFIG: folder.file('kubeconfig') } });
    return { status: result.status, ...result.json().stacks[0] };
  }

  await folder.write({ ...settings('shop', { v: '1' }), ...web('shop', {}) });
  expect(await run(account, 'apply', '--yes')).toMatchObject({ status: 0, health: 'healthy' });
  await folder.write({ 'shop/web.yaml': '' });
  expect(await run(account, 'apply', '--yes')).toMatchObject({ status: 0, errors: [] });
  expect(await cluster.get('deployment/shop')).toBeUndefined();

  expect(await run('other', 'plan')).toMatchObject({
    status: 1,
    changes: [],
    errors: [{ message: expect.stringContaining(`impersonate the ServiceAccount ${namespace}/other.`) }],
  });
});
