import { readFile } from 'node:fs/promises';
import { expect, vi } from 'vitest';
import { formatJson } from '../../../functions/model/json.ts';
import { configMap, deployment, secret, service, widget, widgetDefinition, yaml } from '../../sandbox/manifests.ts';
import { ageKey, encrypted, onlySecretValues } from '../../sandbox/sops.ts';
import { annotated, kubectlWith, test } from './stack.ts';

test('all errors are reported at once, each at its line, and nothing is applied or deleted', async ({
  stack,
  cluster,
}) => {
  await stack.apply(configMap('good', { mode: 'fast' }), configMap('old'));
  const variable = { name: 'LEVEL', value: 'info' };
  await stack.files({
    'shop/good.yaml': yaml(configMap('good', { mode: 'slow' })),
    'shop/misspelt.yaml': yaml(service('web', { selecter: {}, tpye: 'NodePort' })),
    'shop/boolean.yaml': 'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: flags}\ndata:\n  dark: yes\n',
    'shop/twice.yaml': yaml(deployment('web', { container: { env: [variable, variable] } })),
    'shop/invalid.yaml': yaml(service('db', { ports: [{ port: 0 }] })),
    'shop/quantity.yaml': yaml(deployment('big', { container: { resources: { limits: { memory: '1GB' } } } })),
    'shop/unknown.yaml': yaml(widget('nowhere.example.com', {})),
    'shop/version.yaml': yaml({ ...deployment('older'), apiVersion: 'apps/v1beta1' }),
    'shop/marked.yaml': yaml(configMap('marked', {}, annotated({ 'lockstep.dev/prune': 'never' }))),
    'shop/z-again.yaml': yaml(configMap('good', {}, { namespace: cluster.namespace })),
  });

  const { errors } = await stack.tryApply();

  expect(errors.map((error) => error.replaceAll(`${cluster.namespace}/`, '')).sort()).toEqual([
    'shop/boolean.yaml:5: ConfigMap/flags: data.dark: expected text. Put the value in quotes.',
    expect.stringMatching(/^shop\/invalid.yaml:7: Service\/db: spec.ports\[0\].port: Invalid value: 0/),
    expect.stringMatching(/^shop\/invalid.yaml:7: Service\/db: spec.ports\[0\].targetPort/),
    'shop/marked.yaml:6: ConfigMap/marked: lockstep.dev/prune must be keep or allow.',
    'shop/misspelt.yaml:10: Service/web: spec.tpye: unknown field. Check its spelling and indentation.',
    'shop/misspelt.yaml:9: Service/web: spec.selecter: unknown field. Check its spelling and indentation.',
    expect.stringMatching(/^shop\/quantity.yaml:19: .*resources.limits.memory: this is no quantity/),
    expect.stringMatching(/^shop\/twice.yaml:17: .*name="LEVEL" is listed twice/),
    expect.stringMatching(/^shop\/unknown.yaml:2: .*knows no kind Widget/),
    expect.stringMatching(/^shop\/version.yaml:2: .*Use apps\/v1\./),
    'shop/z-again.yaml:1: ConfigMap/good: it is also declared at shop/good.yaml:1. Remove one of the two.',
  ]);
  expect((await cluster.get('configmap/good')).data.mode).toBe('fast');
  expect(await cluster.get('configmap/old')).toBeDefined();
});

test('a rejected object whose manifest did not change fails the run, but a hotfix beside it is applied', async ({
  stack,
  cluster,
}) => {
  await stack.apply(service('web'), configMap('fix', { mode: 'broken' }));
  await cluster.kubectl(['delete', 'service/web']);
  await cluster.admit({ resources: ['services'] }, () => ({ deny: 'no services today' }));

  for (const mode of ['mended', 'mended again']) {
    await stack.declare(service('web'), configMap('fix', { mode }));
    expect((await stack.tryApply()).errors).toEqual([expect.stringContaining('no services today')]);
    expect((await cluster.get('configmap/fix')).data.mode).toBe(mode);
  }
});

test('faults are found in a Namespace that does not exist yet, and a missing one is an error', async ({
  stack,
  cluster,
}) => {
  const name = `${cluster.namespace}-new`;
  const namespace = { apiVersion: 'v1', kind: 'Namespace', metadata: { name } };
  const inside = (spec) => service('web', spec, { namespace: name });

  expect((await stack.planOf(inside())).errors).toEqual([expect.stringContaining(`namespaces "${name}" not found`)]);
  expect((await stack.planOf(namespace, inside({ type: 'Sideways' }))).errors).toEqual([
    expect.stringContaining('spec.type'),
  ]);
  expect((await stack.planOf(namespace, inside({ tpye: 'NodePort' }))).errors).toEqual([
    expect.stringContaining('spec.tpye'),
  ]);
});

test("a CRD that does not change excuses no fault of its resources, in this stack or another's", async ({
  stack,
  cluster,
  group,
}) => {
  const definition = widgetDefinition(group, { spec: { size: { type: 'integer' } } });
  const files = (spec) => ({
    'lockstep.yaml': yaml({
      stacks: ['crds', 'shop'].map((name) => ({ name, path: name, cluster: 'c', namespace: cluster.namespace })),
    }),
    'crds/crd.yaml': yaml(definition),
    'shop/widget.yaml': yaml(widget(group, spec)),
  });
  await stack.files(files({ size: 1 }));
  expect((await stack.plan()).change('Widget/one').notes).toEqual([expect.stringContaining('Not checked yet')]);
  await stack.apply();

  await stack.files(files({ sise: 1 }));
  expect((await stack.plan()).errors).toEqual([expect.stringContaining('spec.sise: unknown field')]);
});

test('no secret value is in a plan, an error or the state, whoever quotes it', async ({ stack, cluster, folder }) => {
  const words = ['lantern-otter-41', 'pebble-heron-77', 'maple-ferret-09', 'copper-finch-23'];
  stack.entry = {
    sensitive: [{ objects: 'Deployment/*', fields: ['spec.template.spec.containers[*].env[TOKEN].value'] }],
  };
  const objects = (word, token) => [
    secret('login', { word, same: 'unchanged' }),
    deployment('web', { container: { env: [{ name: 'TOKEN', value: token }] } }),
  ];
  const seen = [await stack.apply(...objects(words[0], words[1])), await stack.apply(...objects(words[2], words[3]))];
  expect(seen[1].diff('Secret/login')).toEqual({ 'data.word': ['(sensitive)', '(sensitive)'] });
  expect(Object.values(seen[1].diff('Deployment/web'))).toEqual([['(sensitive)', '(sensitive)']]);

  seen.push(await stack.planOf(configMap('anchor')));
  await cluster.admit({ resources: ['secrets', 'deployments'] }, (request) => ({
    deny: JSON.stringify(request.object),
  }));
  seen.push(
    await stack.planOf(...objects(words[0], words[1])),
    await stack.planOf(...objects(words[0], { nested: words[1] })),
  );
  expect(seen.at(-2).errors).toHaveLength(2);

  const everything =
    formatJson(seen.map(({ stacks }) => stacks)) + (await readFile(folder.file('state/state/shop.json')));
  expect(words.flatMap((word) => [word, btoa(word)]).filter((form) => everything.includes(form))).toEqual([]);
});

test('state holds no hash of a secret value: two Secrets that differ only in it have the same digests', async ({
  stack,
}) => {
  await stack.apply(secret('login', { word: 'one' }));
  const [before] = (await stack.state()).objects;
  expect((await stack.apply(secret('login', { word: 'two' }))).actions).toEqual({ 'Secret/login': 'update' });
  expect((await stack.state()).objects).toEqual([before]);
});

test('a refusal about a Secret without managedFields is placed and masked like any other', async ({
  stack,
  cluster,
}) => {
  await kubectlWith(cluster, ['create'], secret('login', { word: 'lantern-otter' }));
  await cluster.admit({ resources: ['secrets'] }, ({ dryRun, object }) =>
    dryRun ? { deny: JSON.stringify(object) } : undefined,
  );
  await cluster.kubectl(['patch', 'secret/login', '--type=merge', '--patch={"metadata":{"managedFields":[{}]}}']);

  const { errors } = await stack.planOf(secret('login', { word: 'pebble-heron' }));

  expect(errors).toEqual([expect.stringMatching(/^shop\/app.yaml:1: Secret.* denied it\. .* withheld/)]);
});

test('a refusal may quote the live object, so it is withheld while that holds a decrypted value', async ({
  stack,
  cluster,
}) => {
  const { file, recipient } = await ageKey();
  vi.stubEnv('SOPS_AGE_KEY', file);
  const plain = yaml(configMap('settings', { word: 'lantern-otter' }));
  await stack.files({ 'shop/app.yaml': await encrypted('app.yaml', plain, [...onlySecretValues, '--age', recipient]) });
  await stack.apply();
  await cluster.admit({ resources: ['configmaps'] }, ({ oldObject }) =>
    oldObject ? { deny: JSON.stringify(oldObject.data) } : undefined,
  );

  const { errors } = await stack.planOf(configMap('settings', { other: 'plain' }));

  expect(errors).toEqual([expect.stringMatching(/denied it\. .* withheld/)]);
});
