import { expect } from 'vitest';
import { actions, stackOf, test } from '../../e2e/helm/support.ts';
import { chart, inFolder } from '../../sandbox/charts.ts';
import { configMap, secret, yaml } from '../../sandbox/manifests.ts';

const password = 'plum-and-walnut';
const found = '(lookup "v1" "Secret" .Release.Namespace "db")';
const word = `dig "data" "word" "" ${found} | b64dec`;
const object = (kind, name, rest = '') => `apiVersion: v1\nkind: ${kind}\nmetadata: {name: ${name}}\n${rest}\n`;
const link = object('ConfigMap', 'link', `data: {address: "db://:{{ ${word} }}@db"}`);
const helm = { lookup: ['Secret/*/db'] };

test('an object that a chart renders only while it is missing survives, listed or not, and a rename', async ({
  folder,
  cluster,
  run,
}) => {
  const once = `{{ if not ${found} }}\n${object('Secret', 'db')}{{ end }}`;
  await folder.write({ ...chart('shop', { 'templates/once.yaml': once }), ...stackOf(cluster) });
  expect(actions(await run('apply', '--yes'))).toEqual({ db: 'create' });
  expect(await run('plan', '--exit-code')).toMatchObject({ status: 0 });
  await folder.write(stackOf(cluster, { helm }));
  expect(await run('plan', '--exit-code')).toMatchObject({ status: 0 });
  await folder.write(stackOf(cluster, { name: 'store', helm }));
  expect(actions(await run('plan'))).toEqual({ db: 'adopt' });
});

test('a chart finds the Secret that its dependency makes in the same run', async ({ folder, cluster, run }) => {
  const shared = { cluster: 'sandbox', namespace: cluster.namespace };
  const stacks = [
    { name: 'keys', path: 'keys', ...shared },
    { name: 'shop', path: 'shop', dependsOn: ['keys'], helm, ...shared },
  ];
  await folder.write({
    'lockstep.yaml': JSON.stringify({ stacks }),
    'keys/db.yaml': yaml(secret('db', { word: password })),
    ...inFolder('shop', chart('shop', { 'templates/link.yaml': link })),
  });
  expect(await run('apply', '--yes')).toMatchObject({ status: 0 });
  expect((await cluster.get('configmap/link')).data.address).toBe(`db://:${password}@db`);
});

test('a live field that quotes a Secret is masked, although the chart no longer has it', async ({
  folder,
  cluster,
  run,
}) => {
  const running = [secret('db', { word: password }), configMap('link', { former: `db://:${password}@old` })];
  for (const each of running)
    await cluster.kubectl(['create', '--field-manager=helm', '--filename=-'], { stdin: yaml(each) });
  await folder.write({ ...chart('shop', { 'templates/link.yaml': link }), ...stackOf(cluster, { helm }) });
  const plan = await run('plan');
  expect(plan.changes[0].fields).toContainEqual({ path: 'data.former', before: '(sensitive)' });
  expect(JSON.stringify(plan)).not.toContain(password);
});

test('a generated password and its checksum are written once, and hooks run once', async ({ folder, cluster, run }) => {
  const sum = 'x{{ include (print .Template.BasePath "/db.yaml") . | sha256sum }}';
  const files = {
    'templates/db.yaml': object('Secret', 'db', `stringData:\n  word: {{ ${word} | default (randAlpha 20) }}`),
    'templates/sum.yaml': object('ConfigMap', 'sum', `data:\n  sum: ${sum}`),
    'templates/hook.yaml': yaml(
      configMap('migrate', {}, { annotations: { 'helm.sh/hook': 'pre-install,pre-upgrade' } }),
    ),
  };
  await folder.write({ ...chart('shop', files), ...stackOf(cluster, { helm }) });
  expect(await run('apply', '--yes')).toMatchObject({ status: 0 });
  expect(await run('plan', '--exit-code')).toMatchObject({ status: 0 });
});
