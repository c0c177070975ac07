import { loadAll } from 'js-yaml';
import { expect } from 'vitest';
import { cli } from '../../sandbox/cli.ts';
import { test } from '../../sandbox/fixtures.ts';
import { configMap, yaml } from '../../sandbox/manifests.ts';

const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'db' }, stringData: { password: 'hunter2' } };

test('render prints the objects of sound stacks, with secret values masked', async ({ folder }) => {
  await folder.write({
    'lockstep.yaml': `stacks:
- {name: shop, path: shop, cluster: c, apply: off, sensitive: [{objects: ConfigMap/default/a, fields: [data.token]}]}
- {name: broken, path: broken, cluster: c}
- {name: far, path: shop, cluster: c, helm: {repository: 'https://charts.invalid', chart: far, version: 1.0.0}}`,
    'shop/a.yaml': yaml(configMap('a', { token: 'hunter3', on: 'no' }), secret),
    'broken/a.yaml': `${yaml(configMap('fine'))}---\nkind: ConfigMap\n`,
  });
  const { status, stdout, stderr } = await cli(['render', folder.path, '--offline']);
  expect(loadAll(stdout)).toEqual([
    configMap('a', { token: '(sensitive)', on: 'no' }),
    { ...secret, stringData: { password: '(sensitive)' } },
  ]);
  expect(stderr).toMatch(/broken\/a.yaml:\d+: apiVersion is missing[\s\S]*far: Not rendered. It needs https/);
  expect(status).toBe(1);
});

test('an unresolved stack renders, and fails validate, plan and apply although it is off', async ({ folder }) => {
  await folder.write({
    'lockstep.yaml':
      'stacks:\n- name: shop\n  path: shop\n  cluster: c\n  apply: off\n  unresolved:\n  - It uses Jsonnet\n  - So on.',
    'shop/a.yaml': yaml(configMap('a')),
  });
  const run = (...words) => cli([...words, folder.path], { env: { KUBECONFIG: folder.file('none') } });
  const sentences =
    /lockstep.yaml:7: Unresolved: It uses Jsonnet\. Settle[\s\S]*lockstep.yaml:8: Unresolved: So on\. S/;
  const [rendered, ...others] = await Promise.all([run('render'), run('validate'), run('plan'), run('apply', '--yes')]);
  expect(rendered).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('name: a'),
    stderr: expect.stringMatching(sentences),
  });
  for (const failed of others) expect(failed).toMatchObject({ status: 1, stdout: expect.stringMatching(sentences) });
});
