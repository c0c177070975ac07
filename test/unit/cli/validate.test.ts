import { expect } from 'vitest';
import { cli } from '../../sandbox/cli.ts';
import { test } from '../../sandbox/fixtures.ts';
import { configMap, stacksFile, yaml } from '../../sandbox/manifests.ts';

test('validate renders every stack with no cluster, and gives all errors with their places', async ({ folder }) => {
  await folder.write({
    'lockstep.yaml': stacksFile('shop', 'sound', 'twice', 'broken', 'gone'),
    'sound/kustomization.yaml': 'configMapGenerator: [{name: settings, literals: [a=b]}]\n',
    'twice/a.yaml': yaml(configMap('same')),
    'twice/b.yaml': yaml(configMap('same', {}, { namespace: 'shop' })),
    'broken/a.yaml': 'apiVersion: v1\nkind: ConfigMap\nkind: Secret\n',
  });
  const validate = (...options) => cli(['validate', folder.path, ...options], { env: { FORCE_COLOR: '' } });
  expect(await validate('--stack', 'sound')).toMatchObject({ status: 0, stdout: 'Valid: 1 stack, 1 object.\n' });

  const { status, stdout } = await validate();
  expect(status).toBe(1);
  expect(stdout).toMatch(
    /twice\/b.yaml:1: .*also declared at twice\/a.yaml:1[\s\S]*broken\/a.yaml:3: [\s\S]*gone does not/,
  );
  expect(stdout).toContain('Errors in 3 of 4 stacks.');
  expect(stdout).not.toContain('\u001b');
  expect((await validate('--json')).json().stacks.map(({ errors }) => errors.length)).toEqual([0, 1, 1, 1]);

  await folder.write({ 'lockstep.yaml': 'stacks:\n  - name: sound\n    path: sound\n    clustre: staging\n' });
  expect(await validate()).toMatchObject({ status: 1, stderr: expect.stringMatching(/lockstep.yaml:4: .*cluster/) });
});

test('validate judges each object by the policies and the namespaces, as if it were new', async ({ folder }) => {
  const policies = [
    { name: 'no-debug', objects: 'ConfigMap/*', expression: '!has(object.data.debug)', message: 'Turn it off' },
    { name: 'closed', objects: 'ConfigMap/shop/late', actions: ['create'], expression: 'false' },
    { name: 'keep', actions: ['delete'], expression: 'false' },
  ];
  await folder.write({
    'lockstep.yaml': stacksFile('shop', { name: 'shop', namespaces: ['shop'] }) + yaml({ policies }),
    'shop/a.yaml': yaml(configMap('debug', { debug: 'on' })),
    'shop/b.yaml': yaml(configMap('far', {}, { namespace: 'other' })),
    'shop/c.yaml': yaml(configMap('late')),
    'shop/d.yaml': yaml({ apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRole', metadata: { name: 'all' } }),
  });
  const validate = () => cli(['validate', folder.path, '--offline', '--json'], { env: { KUBECONFIG: 'none' } });
  const [{ errors, warnings }] = (await validate()).json().stacks;
  expect(errors).toMatchObject([
    { file: 'shop/a.yaml', message: 'ConfigMap/shop/debug: the policy no-debug forbids this change. Turn it off.' },
    { file: 'shop/b.yaml', message: expect.stringMatching(/may only reach these namespaces: shop.*ClusterRole\/all/) },
  ]);
  expect(warnings).toEqual([expect.stringContaining('ConfigMap/shop/late: if it is new, the policy closed forbids')]);

  await folder.write({
    'lockstep.yaml': 'stacks: []\npolicies:\n  - name: typo\n    expression: objekt.kind == "Pod"\n',
  });
  expect((await validate()).json().stacks[0].errors).toMatchObject([
    { line: 4, message: expect.stringContaining('objekt') },
  ]);
});
