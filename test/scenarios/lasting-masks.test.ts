import { expect } from 'vitest';
import { silentLog } from '../../functions/adapters/log.ts';
import { Cluster } from '../../functions/kubernetes/cluster.ts';
import { forgetObjects } from '../../functions/stacks/forget.ts';
import { configMap, stacksFile, yaml } from '../sandbox/manifests.ts';
import { commentOn, settings } from '../sandbox/team.ts';
import { test } from './fixtures.ts';

const planted = 'walnut-planted';
const entries = (...stacks) => ({ 'lockstep.yaml': stacksFile('shop', ...stacks) });
const link = (data) => yaml(configMap('link', data));
const configMaps = '/api/v1/namespaces/shop/configmaps';
const start = {
  ...entries({ name: 'a', sensitive: [{ fields: ['data.dsn'] }] }, 'b'),
  ...settings('a', {}),
  ...settings('b', {}),
  'a/link.yaml': link({ dsn: planted }),
};

/** As a restore from a backup does, it leaves the value and no owner labels. */
function recreate(cluster) {
  cluster.must('DELETE', `${configMaps}/link`, {});
  cluster.must('POST', configMaps, configMap('link', { dsn: planted }));
}

async function expectMasked(team, change) {
  const comment = commentOn(await team.open(change));
  expect(comment).toContain('(sensitive)');
  expect(comment).not.toContain(planted);
}

test('a value stays masked in the field that it moves to', async ({ team }) => {
  await team.land(start);
  await team.land({ ...entries('a', 'b'), 'a/link.yaml': link({ address: planted }) });
  await expectMasked(team, { 'a/link.yaml': link({ address: 'plain' }) });

  await team.land({ 'a/link.yaml': link({ address: 'plain' }) });
  expect(commentOn(await team.open({ 'a/link.yaml': link({ address: 'public' }) }))).toContain('plain → public');
});

test("a value stays masked when it takes another secret value's place", async ({ team }) => {
  const guarded = entries({ name: 'a', sensitive: [{ fields: ['data.dsn', 'data.spare'] }] }, 'b');
  await team.land({ ...start, ...guarded, 'a/link.yaml': link({ dsn: 'outgoing', spare: planted }) });
  await team.land({ ...entries('a', 'b'), 'a/link.yaml': link({ dsn: planted }) });
  await expectMasked(team, { 'a/link.yaml': link({ dsn: 'plain' }) });
});

test.for([
  ['moves to another stack', { ...entries('a', 'b'), 'a/link.yaml': null, 'b/link.yaml': link({ dsn: 'plain' }) }],
  ['has its stack renamed', { ...entries({ name: 'c', path: 'a' }, 'b'), 'a/link.yaml': link({ dsn: 'plain' }) }],
])('a value stays masked when an object without owner labels %s', async ([, change], { team, cluster }) => {
  await team.land(start);
  recreate(cluster);
  await expectMasked(team, change);
});

test('a value stays masked after its recreated object is forgotten', async ({ team, cluster }) => {
  await team.land(start);
  recreate(cluster);
  await team.land({ ...entries('a', 'b'), 'a/link.yaml': null });
  await expectMasked(team, { 'b/link.yaml': link({ dsn: 'plain' }) });
});

test('a value stays masked after `state forget`, if only a pending write knew of it', async ({
  team,
  lockstep,
  cluster,
  clock,
}) => {
  await team.land(start);
  await team.land(entries('b'));
  // As after a crash between the writes and the save.
  const { store } = lockstep;
  const state = await store.states.read('a');
  const pending = state?.objects.map((entry) => ({ ...entry, horizon: 0 }));
  if (state && pending) await store.states.write('a', { ...state, objects: [], pending });

  await forgetObjects(store, 'a', {
    patterns: ['*'],
    dryRun: false,
    person: { name: 'ada', signal: new AbortController().signal, log: silentLog },
    connect: () =>
      new Cluster({ name: 'test', connection: cluster.port.connect({ cluster: 'test' }), clock, log: silentLog }),
  });
  await expectMasked(team, { 'b/link.yaml': link({ dsn: 'plain' }) });
});
