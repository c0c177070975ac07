import { CreateClusterCommand, EKSClient } from '@aws-sdk/client-eks';
import { ListObjectsV2Command, PutBucketVersioningCommand, PutObjectCommand } from '@aws-sdk/client-s3';
import { SendMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import { expect } from 'vitest';
import { httpClusters } from '../../../functions/adapters/cluster/clusters.ts';
import { kubeconfigCredentials } from '../../../functions/adapters/local/kubeconfig.ts';
import { silentLog } from '../../../functions/adapters/log.ts';
import { Renewing } from '../../../functions/adapters/renewing.ts';
import { operatorConfig } from '../../../functions/config/operator.ts';
import { deploymentOutput } from '../../../functions/config/settings.ts';
import { inspectClusters } from '../../../functions/wiring/inspect/clusters.ts';
import { createStack, test } from '../../e2e/admin/fixtures.ts';
import { cli } from '../../sandbox/cli.ts';
import { loopback, reservePort } from '../../sandbox/loopback.ts';
import { freshName } from '../../sandbox/names.ts';
import { startReceiver } from '../../sandbox/receiver.ts';

const troubles = (findings) =>
  findings
    .filter(({ status }) => status !== 'ok')
    .map(({ subject, status, message }) => `${status} ${subject}: ${message}`);
const lines = (...patterns: RegExp[]) => patterns.map((pattern) => expect.stringMatching(pattern));

test('doctor passes a sound deployment, and leaves nothing behind', async ({ ready, aws }) => {
  const { status, stdout } = await ready.run('doctor');
  expect(stdout).toContain('17 passed, 0 failed, 0 warnings.');
  expect(status).toBe(0);
  expect((await aws.s3.send(new ListObjectsV2Command({ Bucket: aws.bucket }))).KeyCount).toBe(0);
});

test('doctor sends each receiver one trial, and only when it is asked to', async ({
  ready,
  folder,
  onTestFinished,
}) => {
  const receiver = await startReceiver();
  onTestFinished(receiver.stop);
  await folder.write({ address: receiver.url });
  ready.config.notifications = {
    team: { type: 'slack', urlSecret: folder.file('address') },
    unset: { type: 'slack', urlSecret: folder.file('missing') },
  };
  expect((await ready.run('doctor')).status).toBe(0);
  const { checks } = (await ready.run('doctor', '--notify', '--json')).json();
  expect(troubles(checks)).toEqual(lines(/^failed Notifications: The secret .*missing is missing or empty/));
  expect(receiver.requests).toMatchObject([{ body: expect.stringContaining('A trial from lockstep doctor') }]);
});

test('doctor reports all that is wrong at once, each with its remedy', async ({
  ready,
  github,
  repo,
  aws,
  cluster,
  folder,
}) => {
  await repo.uninstall();
  Object.assign(github.app.permissions, { checks: 'read' });
  github.app.events.pop();
  github.sendWebhooksTo(`${github.webUrl}/elsewhere`);
  const VersioningConfiguration = { Status: 'Suspended' as const };
  await aws.s3.send(new PutBucketVersioningCommand({ Bucket: aws.bucket, VersioningConfiguration }));
  await new SQSClient().send(new SendMessageCommand({ QueueUrl: ready.deadLetterQueues.apply, MessageBody: 'job' }));
  ready.lambda.quota = 10;
  const reader = await cluster.issueCredential({
    rules: [{ apiGroups: ['*'], resources: ['*'], verbs: ['get', 'list'] }],
  });
  ready.kubeconfigs.plan = folder.file('reader');
  await reader.writeKubeconfig(ready.kubeconfigs.plan);

  const { status, json } = await ready.run('doctor', '--json');
  expect(status).toBe(1);
  expect(troubles(json().checks)).toEqual(
    lines(
      /^failed GitHub App: It lacks the permission checks: write, the event merge_group\. Add/,
      /^failed GitHub App: Its webhooks go to \S+elsewhere\. In its settings/,
      /^failed Repository example\/shop: The App is not installed.*installations\/new/,
      /^failed Cluster staging: From the plan function: RBAC .* lacks create, patch, update, delete on deployments.*ClusterRoleBinding/,
      /^failed Bucket: Versioning is off.*put-bucket-versioning/,
      /^failed Queues: apply: 1 dead letter\..*redrive/,
      /^failed Concurrency: Lambda allows 10 .*Service Quotas/,
    ),
  );
});

test('doctor names a missing branch and unreadable state, and asks a deployment of the first release less', async ({
  ready,
  repo,
  aws,
}) => {
  ready.config.repositories[0].branch = 'master';
  const Key = `repositories/${repo.id}/state/shop.json`;
  await aws.s3.send(new PutObjectCommand({ Bucket: aws.bucket, Key, Body: '{' }));
  expect(troubles((await ready.run('doctor', '--json')).json().checks)).toEqual(
    lines(/^failed Repository example\/shop: It has no branch master/, /^failed Repository .*state\/shop\.json/s),
  );

  const released = { ...ready.output, roles: undefined, functions: { plan: 'plan', apply: 'apply' } };
  const name = await createStack({ [deploymentOutput]: { Value: JSON.stringify(released) } });
  const { checks } = (await cli(['doctor', '--json', '--deployment', name])).json();
  expect(troubles(checks)).toEqual(lines(/^warning Deployment: It is older than this CLI/));
  expect(checks).toContainEqual(expect.objectContaining({ subject: 'Cluster staging', status: 'ok' }));
});

test('doctor explains the permission that a team among the approvers needs', async ({ ready, github }) => {
  const doctor = async () => troubles((await ready.run('doctor', '--json')).json().checks);
  ready.config.repositories[0].clusters[0].approvers = ['example/platform'];
  expect(await doctor()).toEqual(lines(/^failed GitHub App: A team is listed.*Members to Read-only.*must then accept/));
  github.app.permissions.members = 'read';
  expect(await doctor()).toEqual([]);
});

test('doctor goes on when the functions crash, and says when a stack is no deployment', async ({ ready }) => {
  ready.lambda.crashes = true;
  const { checks } = (await ready.run('doctor', '--json')).json();
  expect(troubles(checks)).toEqual(
    lines(/function plan failed: Out of memory/, /function apply failed/, /function sweep failed/),
  );
  expect(checks).toContainEqual(expect.objectContaining({ subject: 'Queues', status: 'ok' }));

  const [missing, other] = await Promise.all(
    ['missing', await createStack({})].map((name) => cli(['doctor', '--deployment', name])),
  );
  expect(missing).toMatchObject({ status: 1, stdout: expect.stringContaining('no CloudFormation stack missing in') });
  expect(other).toMatchObject({ status: 1, stdout: expect.stringContaining('has no output LockstepDeployment') });
});

/** Each cluster is reached through the kubeconfig of its name in the folder. */
async function inspect(folder, clusters, grants, own?) {
  const config = operatorConfig.parse({ clusters, repositories: [{ name: 'example/shop', clusters: grants }] });
  const connections = httpClusters((name) => new Renewing(kubeconfigCredentials({ file: folder.file(name) })));
  return troubles(await inspectClusters({ config, clusters: connections, log: silentLog }, own));
}

test('a cluster that is down is told apart from one that refuses the credential', async ({ cluster, folder }) => {
  const credential = await cluster.issueCredential();
  await credential.writeKubeconfig(folder.file('down'), { server: `https://${loopback}:${await reservePort()}` });
  await credential.writeKubeconfig(folder.file('refusing'));
  await folder.write({ refusing: (await folder.read('refusing')).replace(credential.token, 'outdated') });

  const clusters = { down: { secret: 'down' }, refusing: { secret: 'kubeconfig' } };
  expect(await inspect(folder, clusters, [{ name: 'down' }])).toEqual(
    lines(
      /^failed down: .*cannot be reached.*VPC/,
      /^failed refusing: .*refuses the credential \(401\).*secret kubeconfig/,
    ),
  );
});

test('RBAC is checked in the namespaces that repositories are limited to', async ({ cluster, folder }) => {
  const { namespace } = cluster;
  const builtIn = [{ apiGroups: ['', 'apps'], resources: ['*'], verbs: ['*'] }];
  await (await cluster.issueCredential({ namespace })).writeKubeconfig(folder.file('limited'));
  await (await cluster.issueCredential({ rules: builtIn })).writeKubeconfig(folder.file('partial'));

  const clusters = { limited: { context: 'sandbox' }, partial: { context: 'sandbox' } };
  const grants = [
    { name: 'limited', namespaces: [namespace, 'default', 'team-*'] },
    { name: 'partial', namespaces: [`${namespace}*`] },
  ];
  expect(await inspect(folder, clusters, grants)).toEqual(
    lines(
      /^failed limited: RBAC in the namespace default lacks get, list.*RoleBinding there/,
      /^warning limited: RBAC in team-\* is not checked/,
      new RegExp(`^warning partial: RBAC in the namespace ${namespace} allows .* on some kinds only`),
    ),
  );
});

test('an EKS cluster in which access entries do not work is pointed out', async ({ moto: _, cluster, folder }) => {
  const name = freshName('eks');
  const roleArn = 'arn:aws:iam::123456789012:role/lockstep';
  await new EKSClient().send(new CreateClusterCommand({ name, roleArn, resourcesVpcConfig: {} }));
  await (await cluster.issueCredential()).writeKubeconfig(folder.file('old'));
  expect(await inspect(folder, { old: { eks: { name } } }, [{ name: 'old' }])).toEqual(
    lines(new RegExp(`^warning old: .*CONFIG_MAP.*update-cluster-config --name ${name}`)),
  );
});

test('EKS explains its silence by its publicAccessCidrs, and a refusal comes with the commands for the entry', async ({
  moto: _,
  cluster,
  folder,
}) => {
  const networks = {
    listed: { endpointPublicAccess: true, publicAccessCidrs: ['192.0.2.0/24'] },
    private: { endpointPublicAccess: false, endpointPrivateAccess: true },
    recreated: {},
  };
  const role = 'arn:aws:iam::123456789012:role/plan';
  const credential = await cluster.issueCredential();
  for (const [name, resourcesVpcConfig] of Object.entries(networks)) {
    await new EKSClient().send(new CreateClusterCommand({ name, roleArn: role, resourcesVpcConfig }));
    const server = name === 'recreated' ? undefined : `https://${loopback}:${await reservePort()}`;
    await credential.writeKubeconfig(folder.file(name), { server });
  }
  await folder.write({ recreated: (await folder.read('recreated')).replace(credential.token, 'unknown') });

  const clusters = Object.fromEntries(Object.keys(networks).map((name) => [name, { eks: { name } }]));
  const found = await inspect(folder, clusters, [{ name: 'listed' }], { role, groups: ['lockstep'] });
  expect(found.filter((line) => line.startsWith('failed'))).toEqual(
    lines(
      /^failed listed: .*publicAccessCidrs admit only 192\.0\.2\.0\/24.*NAT gateway/,
      /^failed private: .*Its endpoint is private/,
      new RegExp(
        `create-access-entry .*--cluster-name recreated --principal-arn ${role} --kubernetes-groups lockstep$`,
      ),
    ),
  );
});
