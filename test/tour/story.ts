import assert from 'node:assert/strict';
import { cli } from '../sandbox/cli.ts';
import type { PullRequest } from '../sandbox/github/index.ts';
import { yaml } from '../sandbox/manifests.ts';
import { dashboardIn } from '../sandbox/team.ts';
import { chapter, check, forTerminal, quote, say } from './narrator.ts';
import { readShop, type Stage } from './stage.ts';

const [staging, production] = ['shop-staging', 'shop-production'];
const commentOn = (pull: PullRequest) => pull.comments()[0].body;
/** After a merge, the comment goes on to repeat the plan. */
const outcomeOn = (pull: PullRequest) => forTerminal(commentOn(pull).split('\n---\n')[0]);

const adminBinding = yaml({
  apiVersion: 'rbac.authorization.k8s.io/v1',
  kind: 'ClusterRoleBinding',
  metadata: { name: 'shop-admin' },
  roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: 'cluster-admin' },
  subjects: [{ kind: 'ServiceAccount', name: 'worker', namespace: production }],
});

export async function tellStory(stage: Stage): Promise<void> {
  const shop = await readShop();
  /** The file with one more edit. */
  const edit = (file: string, from: string, to: string) => {
    assert.ok(shop[file].includes(from), `examples/shop/${file} no longer holds ${from}`);
    shop[file] = shop[file].replace(from, to);
    return { [file]: shop[file] };
  };
  const scale = (name: string, from: number, to: number) =>
    edit('overlays/production/kustomization.yaml', `${name}\n    count: ${from}`, `${name}\n    count: ${to}`);

  await deploy(stage, shop);
  await review(stage, {
    ...edit('overlays/staging/kustomization.yaml', '"1.4"', '"1.5"'),
    ...edit('overlays/staging/payments.yaml', 'key-one', 'key-two'),
  });
  await expire(stage, scale('web', 2, 3));
  await converge(stage, await revoke(stage, scale('worker', 1, 2)));

  const overlay = 'overlays/production/kustomization.yaml';
  const sound = { [overlay]: shop[overlay], 'overlays/production/admin.yaml': null };
  scale('web', 3, 0);
  await risk(stage, {
    ...edit(overlay, '- payments.yaml', '- payments.yaml\n  - admin.yaml'),
    'overlays/production/admin.yaml': adminBinding,
  });
  await rollBack(stage);
  await revert(stage, sound);
}

async function deploy(stage: Stage, shop) {
  chapter('A push deploys the shop');
  say('examples/shop goes to the main branch. It has two stacks: folders that are each applied to a cluster.');
  say('Here one API server plays both clusters. Production waits until staging is healthy.');
  await stage.repo.push(shop, { message: 'Add the shop' });
  await stage.lockstep.settle();
  await check('Staging runs 1 web pod, and production 2.', async () => {
    assert.equal(await readyPods(stage, staging, 'web'), 1);
    assert.equal(await readyPods(stage, production, 'web'), 2);
  });
  // The sandbox has no ingress controller, and without an address an Ingress's health stays unknown.
  const status = { loadBalancer: { ingress: [{ ip: '192.0.2.1' }] } };
  for (const namespace of [staging, production])
    await stage.cluster.must('PATCH', `/apis/networking.k8s.io/v1/namespaces/${namespace}/ingresses/web/status`, {
      status,
    });
  const objects = await stage.lockstep.confirmedObjects(production);
  await check(
    `State, Lockstep's record in S3, holds ${objects.length} objects for production, each with its live uid.`,
    async () => {
      const names = objects.map(({ kind, name }) => `${kind}/${name}`);
      const uids = await stage.cluster.kubectl([
        'get',
        ...names,
        '-n',
        production,
        '-o=jsonpath={.items[*].metadata.uid}',
      ]);
      assert.deepEqual(
        uids.split(' '),
        objects.map(({ uid }) => uid),
      );
    },
  );
}

async function review(stage: Stage, files) {
  const image = async () => (await stage.cluster.get('deployment/web', staging)).spec.template.spec.containers[0].image;
  chapter('A pull request gets a plan, and its merge is applied');
  const pull = await open(stage, 'Release web 1.5 to staging, with a new payment key', files);
  quote(forTerminal(commentOn(pull)));
  await check('The comment shows the new image, and that the key changes but not its value.', () => {
    assert.match(commentOn(pull), /web:1\.4 → web:1\.5/);
    assert.match(commentOn(pull), /API_KEY/);
    for (const key of ['fake-staging-key-one', 'fake-staging-key-two'])
      assert.ok(![key, btoa(key)].some((value) => commentOn(pull).includes(value)));
  });
  await check('The check passed, and the cluster still runs 1.4.', async () => {
    assert.equal(pull.checks()[0].conclusion, 'success');
    assert.match(await image(), /:1\.4$/);
  });

  await merge(stage, pull);
  quote(outcomeOn(pull));
  await check('The cluster runs 1.5 with the new key.', async () => {
    assert.match(await image(), /:1\.5$/);
    assert.equal(await readyPods(stage, staging, 'web'), 1);
    assert.equal(atob((await stage.cluster.get('secret/payments', staging)).data.API_KEY), 'fake-staging-key-two');
  });
}

async function expire(stage: Stage, files) {
  const { lockstep } = stage;
  chapter("The cluster's token expires between plan and merge");
  const pull = await open(stage, 'Run 3 web pods in production', files);
  await check('The plan says replicas: 2 → 3.', () => assert.match(commentOn(pull), /replicas: 2 → 3/));
  say('Ending the token. The API server takes about ten seconds to start refusing it.');
  await lockstep.expireCredential();

  const earlier = lockstep.logs.length;
  await merge(stage, pull);
  const refreshes = lockstep.logs.slice(earlier).filter((line) => line.includes('refused the credential'));
  await check("Lockstep's log shows the refresh:", () => assert.notEqual(refreshes.length, 0));
  quote(refreshes.map((line) => JSON.parse(line).message).join('\n'));
  await check('The apply went on: production runs 3 web pods.', async () => {
    assert.equal(await readyPods(stage, production, 'web'), 3);
    assert.match(outcomeOn(pull), /Applied/);
  });
}

async function revoke(stage: Stage, files) {
  const { lockstep } = stage;
  chapter('The credential is revoked, and there is no new one');
  const pull = await open(stage, 'Run 2 workers in production', files);
  const confirmed = await lockstep.confirmedObjects(production);
  say('Revoking it, which takes another ten seconds.');
  await lockstep.revokeCredential();

  await merge(stage, pull);
  quote(outcomeOn(pull));
  await check('The apply failed, and the cluster still runs 1 worker.', async () => {
    assert.match(outcomeOn(pull), /Apply failed/);
    assert.equal((await stage.cluster.get('deployment/worker', production)).spec.replicas, 1);
  });
  await check('State did not move.', async () =>
    assert.deepEqual(await lockstep.confirmedObjects(production), confirmed),
  );

  say("Someone runs `lockstep plan` on the service's state, with a credential of their own.");
  const { status, stdout } = await plan(stage);
  quote(stdout);
  await check('The next plan still shows the change.', () => {
    assert.match(stdout, /replicas: 1\b[\s\S]*replicas: 2\b/);
    assert.equal(status, 2);
  });
  return pull;
}

async function converge(stage: Stage, pull: PullRequest) {
  chapter('The credential comes back');
  say('Nobody merges or retries anything. Once a minute, a resync looks for work that is due. The clock skips ahead.');
  await stage.lockstep.restoreCredential();
  await stage.lockstep.resync({ afterMinutes: 2 });
  quote(outcomeOn(pull));
  await check('Production runs 2 workers.', async () => {
    assert.equal(await readyPods(stage, production, 'worker'), 2);
    assert.match(outcomeOn(pull), /Applied/);
  });
}

async function risk(stage: Stage, files) {
  chapter('A risky change is pointed out, and merged all the same');
  const pull = await open(stage, 'Tidy up production', files);
  quote(forTerminal(commentOn(pull).split('\n#### ')[0]));
  await check('The comment starts with the scale to zero and the new right.', () => {
    const [lead] = commentOn(pull).split('Nothing is deleted');
    assert.match(lead, /scales to zero/);
    assert.match(lead, /cluster-admin/);
  });
  await merge(stage, pull);
  await check('Production has no web pod left.', async () =>
    assert.equal(await readyPods(stage, production, 'web'), 0),
  );
}

async function rollBack(stage: Stage) {
  const { repo, cluster, lockstep } = stage;
  chapter('A comment on the dashboard rolls it back');
  const { number } = dashboardIn(repo);
  say(`Lockstep keeps issue #${number} as a dashboard. Someone comments there: /lockstep rollback ${production}`);
  await repo.issue(number).say(`/lockstep rollback ${production}`);
  await lockstep.settle();
  quote(forTerminal(repo.issue(number).comments().at(-1).body.split('\n')[0]));
  say('The dashboard now reads:');
  quote(forTerminal(dashboardIn(repo).body));
  await check('Production runs 3 web pods again, and the binding is gone.', async () => {
    assert.equal(await readyPods(stage, production, 'web'), 3);
    assert.equal(await cluster.get('clusterrolebinding/shop-admin'), undefined);
  });
  await check('The dashboard shows the rollback first, and that staging runs a newer image.', () =>
    assert.match(dashboardIn(repo).body, /Rolled back in `shop-production`[\s\S]*web:1\.5`\*\*[\s\S]*web:1\.4`\*\*/),
  );
}

async function revert(stage: Stage, files) {
  chapter('A revert brings Git in line');
  await merge(stage, await open(stage, 'Revert "Tidy up production"', files));
  await check('The dashboard says that nothing needs a person.', () =>
    assert.match(dashboardIn(stage.repo).body, /Nothing needs a person/),
  );
  await check('The plan is empty.', async () => {
    const { status, stdout, stderr } = await plan(stage);
    assert.equal(status, 0, stdout + stderr);
  });
}

async function open({ repo, lockstep }: Stage, title: string, files): Promise<PullRequest> {
  const pull = await repo.openPullRequest(files, { title });
  say(`Opened #${pull.number}, "${title}".`);
  await lockstep.settle();
  return pull;
}

async function merge({ lockstep }: Stage, pull: PullRequest): Promise<void> {
  await pull.merge();
  say(`Merged #${pull.number}.`);
  await lockstep.settle();
}

async function plan({ pull, clone, kubeconfig, lockstep }: Stage) {
  await pull();
  return cli(['plan', clone, '--exit-code', '--kubeconfig', kubeconfig, '--state', lockstep.store.url]);
}

async function readyPods({ cluster }: Stage, namespace: string, name: string): Promise<number> {
  return (await cluster.get(`deployment/${name}`, namespace))?.status.readyReplicas ?? 0;
}
