import { expect } from 'vitest';
import { stacksFile } from '../sandbox/manifests.ts';
import { checkOn, commentOn, sectionOf, web } from '../sandbox/team.ts';
import { test } from './fixtures.ts';

test('a comment and its check lead with what is risky, and a routine change has no such list', async ({
  cluster,
  team,
}) => {
  await team.land({ 'lockstep.yaml': stacksFile(cluster.namespace, 'shop'), ...web('shop', { replicas: 3 }) });

  const pull = await team.open(web('shop', { replicas: 0 }));
  const lead = `**⚠️ 1 change deserves a second look:**\n\n- \`Deployment/${cluster.namespace}/shop\` in \`shop\`: It scales to zero`;
  expect(commentOn(pull)).toContain(`1 to update in 1 stack\n\n${lead}`);
  expect(checkOn(pull).summary.startsWith(lead)).toBe(true);

  await team.settled(pull.push(web('shop', { replicas: 5, image: 'shop:2' })));
  expect(commentOn(pull)).not.toContain('second look');
});

test('a risk holds no secret value', async ({ cluster, team, lockstep }) => {
  const sensitive = [{ objects: 'Deployment/*', fields: ['spec.template.spec.volumes[*].hostPath.path'] }];
  const pull = await team.open({
    'lockstep.yaml': stacksFile(cluster.namespace, { name: 'shop', sensitive }),
    ...web('shop', { pod: { volumes: [{ name: 'keys', hostPath: { path: '/hunter2' } }] } }),
  });
  const { plan } = await lockstep.store.pulls.read(String(pull.number));
  expect(plan.stacks[0].changes[0].risks).toEqual(["Its pods get the node's path (sensitive) (hostPath)."]);
  expect(commentOn(pull) + JSON.stringify(plan)).not.toContain('hunter2');
});

test('each field of one object is listed under its own cause', async ({ cluster, team, lockstep }) => {
  const first = await team.land({
    'lockstep.yaml': stacksFile(cluster.namespace, 'shop'),
    ...web('shop', { replicas: 1, minReadySeconds: 5 }),
  });
  await team.say(first, '/lockstep pause');
  const merged = { replicas: 2, minReadySeconds: 5, image: 'shop:2' };
  await team.land(web('shop', merged));
  const path = `/apis/apps/v1/namespaces/${cluster.namespace}/deployments/shop?fieldManager=kubectl-edit`;
  cluster.must('PATCH', path, { spec: { minReadySeconds: 9 } });

  const annotated = { ...merged, metadata: { annotations: { team: 'shop' } } };
  const pull = await team.open(web('shop', annotated));
  const under = (heading) => sectionOf(commentOn(pull), heading)?.match(/(?<=^\+ +)\w+(?=:)|restarts pods/gm);
  expect(commentOn(pull)).toContain('Lockstep: 1 to update in 1 stack');
  expect(under('Changed by this pull request')).toEqual(['annotations', 'team']);
  expect(under('Drift that will be reverted')).toEqual(['minReadySeconds']);
  expect(under('Earlier merges').sort()).toEqual(['image', 'replicas', 'restarts pods']);

  // A field that both change is shown from the live value to the pull request's.
  await team.settled(pull.push(web('shop', { ...annotated, replicas: 3 })));
  expect(sectionOf(commentOn(pull), 'Changed by this pull request')).toContain('replicas: 1 → 3');
  expect(under('Earlier merges')).toEqual(['restarts pods', 'image']);

  await team.say(first, '/lockstep resume');
  await lockstep.resync({ afterMinutes: 3 });
  expect(under('Earlier merges')).toBeUndefined();
});

test("a risk says so if it is not the pull request's own", async ({ cluster, team }) => {
  const first = await team.land({
    'lockstep.yaml': stacksFile(cluster.namespace, 'shop'),
    ...web('shop', { replicas: 3 }),
  });
  await team.say(first, '/lockstep pause');
  await team.land(web('shop', { replicas: 0 }));
  const pull = await team.open(web('shop', { replicas: 0, pod: { hostPID: true } }));
  expect(commentOn(pull)).toMatch(
    /its pods stop\. This pull request does not cause that\. Its pods get .*\(hostPID\)\.$/m,
  );
});
