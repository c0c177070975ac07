import { createHmac } from 'node:crypto';
import { expect, onTestFinished } from 'vitest';
import { deployment, service, stacksFile, yaml } from '../../sandbox/manifests.ts';
import { startReceiver } from '../../sandbox/receiver.ts';
import { startLockstep } from '../../sandbox/service.ts';
import { sectionOf, teamOf } from '../../sandbox/team.ts';
import { test } from './fixtures.ts';

test('a deleted Service comes back on command, an added variable is only listed, and the team is told', async ({
  github,
  repo,
  cluster,
  aws,
  folder,
}) => {
  const [slack, audit] = await Promise.all([startReceiver(), startReceiver()]);
  await folder.write({ slack: slack.url, audit: audit.url, key: 'the key' });
  const notifications = {
    slack: { type: 'slack', urlSecret: folder.file('slack'), events: ['drifted'] },
    audit: { type: 'webhook', urlSecret: folder.file('audit'), signingSecret: folder.file('key') },
  };
  const lockstep = await startLockstep({ github, repo, cluster, aws, config: { notifications } });
  onTestFinished(async () => void (await Promise.all([lockstep.stop(), slack.stop(), audit.stop()])));
  const team = teamOf({ repo, lockstep, cluster });
  await team.push({
    'lockstep.yaml': stacksFile(cluster.namespace, 'shop'),
    'shop/web.yaml': yaml(deployment('web', { replicas: 1 }), service('web')),
  });

  await cluster.kubectl(['delete', 'service/web']);
  await cluster.kubectl(['set', 'env', 'deployment/web', 'TOKEN=hunter2']);
  await cluster.kubectl(['rollout', 'restart', 'deployment/web']);
  await cluster.kubectl(['patch', 'deployment/web', '--patch={"spec":{"replicas":2}}']);
  await lockstep.resync();
  await lockstep.resync({ afterMinutes: 61 });
  const [{ number, body }] = repo.issues();
  expect(sectionOf(body, 'Added by hand').match(/^- .*/gm)).toEqual([
    `- \`shop\`: \`spec.template.spec.containers[main].env[TOKEN]\` of \`Deployment/${cluster.namespace}/web\`, set by \`kubectl-set\``,
  ]);

  const { reply } = await team.say(repo.issue(number), '/lockstep apply shop');
  expect(reply).toMatch(/`spec.replicas` of .*, set by `kubectl-patch`/);
  expect(await cluster.get('service/web')).toBeDefined();
  const { spec } = await cluster.get('deployment/web');
  expect([spec.replicas, spec.template.spec.containers[0].env.length]).toEqual([1, 1]);

  expect(slack.requests.map(({ body }) => JSON.parse(body).text.split('\n')[0])).toEqual([
    '*Lockstep: shop on staging: drifted*',
    '*Lockstep: shop on staging: drift corrected*',
  ]);
  expect(audit.requests.map(({ body }) => JSON.parse(body).event)).toEqual(['applied', 'drifted', 'drifted']);
  for (const { headers, body } of audit.requests)
    expect(headers['x-lockstep-signature-256']).toBe(
      `sha256=${createHmac('sha256', 'the key').update(body).digest('hex')}`,
    );
  expect(JSON.stringify([repo.issues(), reply, slack.requests, audit.requests, lockstep.logs])).not.toContain(
    'hunter2',
  );
});
