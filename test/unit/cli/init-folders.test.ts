import { expect } from 'vitest';
import { chart, inFolder } from '../../sandbox/charts.ts';
import { test } from '../../sandbox/fixtures.ts';
import { init, plain } from './init-support.ts';

test('a folder for each namespace is one pattern on one cluster, whatever their names end in', async ({ folder }) => {
  const names = ['mill-dev', 'mill-prod', 'dairy'];
  const { stacks, said } = await init(folder, {
    ...Object.fromEntries(
      names.map((name) => [`teams/${name}/ns.yaml`, `apiVersion: v1\nkind: Namespace\nmetadata:\n  name: ${name}\n`]),
    ),
    ...plain('teams/dairy/ideas', 'teams/yard'),
    'teams/dairy/cloud/settings.json': '{"size": 1}',
  });
  expect(Object.keys(stacks)).toEqual(['dairy', 'mill-dev', 'mill-prod', 'yard']);
  expect(stacks['mill-dev']).toMatchObject({ cluster: 'default', namespace: 'mill-dev', recursive: false });
  expect((await folder.read('lockstep.yaml')).match(/path: .*/g)).toEqual(['path: teams/*']);
  expect(said).toContain('teams/dairy/ideas');
});

test('bases, samples and tests are no stacks, but an environment named test is', async ({ folder }) => {
  const { stacks, said } = await init(folder, {
    ...plain('base/unused', 'config/samples', 'test/e2e', 'overlays/test', 'shop-prod', 'shop', 'flat'),
    'shop/kustomization.yaml': 'resources: [a.yaml]',
    'tests/shop/kustomization.yaml': 'resources: [../../shop]',
    'flat/cloud/settings.json': '{"size": 1}',
  });
  expect(Object.values(stacks).map(({ path, cluster, recursive }) => `${path} ${cluster} ${recursive}`)).toEqual([
    'flat default false',
    'overlays/test test true',
    'shop default true',
    'shop-prod default true',
  ]);
  expect(said).toMatch(/base\/unused: It is a base.*config\/samples: By its name/s);
});

test('a chart is a stack for each environment that has values beside it', async ({ folder }) => {
  const values = (...names) => Object.fromEntries(names.map((name) => [`values-${name}.yaml`, 'a: 1']));
  const { stacks, notesOn } = await init(folder, {
    ...inFolder('charts/web', chart('web', values('prod', 'eu', 'example'))),
    ...inFolder('charts/mail', chart('mail', values('nocache'))),
  });
  expect(Object.keys(stacks)).toEqual(['mail', 'web-eu', 'web-prod']);
  expect(stacks['web-prod']).toMatchObject({
    cluster: 'prod',
    helm: { release: 'web', valuesFiles: ['values-prod.yaml'] },
  });
  expect(notesOn('mail')).toContain('values-nocache.yaml');
});

test('a Helm hook in a plain folder may leave its name to the server', async ({ folder }) => {
  const job =
    'apiVersion: batch/v1\nkind: Job\nmetadata: {generateName: seed-, annotations: {helm.sh/hook: post-install}}\n';
  const { render } = await init(folder, { 'shop/job.yaml': job });
  expect(await render('shop')).toMatchObject([{ metadata: { name: 'seed-postinstall' } }]);
});
