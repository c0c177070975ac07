import { expect } from 'vitest';
import { actions, stackOf, test } from '../../e2e/helm/support.ts';
import { chart, inFolder } from '../../sandbox/charts.ts';
import { configMap, secret, stacksFile, yaml } from '../../sandbox/manifests.ts';
import { startLockstep } from '../../sandbox/service.ts';
import { everyStoredVersion } from '../../sandbox/stored.ts';
import { commentOn, teamOf } from '../../sandbox/team.ts';

const password = 'hunter-planted-word';
const fromSecret = `{{ dig "data" "word" "" (lookup "v1" "Secret" .Release.Namespace "cache") | b64dec }}`;
const link = (url) =>
  `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: link}\ndata:\n  plain: readable\n  url: "${url}"\n`;
const linkChart = (host = 'cache') => chart('shop', { 'templates/link.yaml': link(`redis://:${fromSecret}@${host}`) });
const createSecret = (cluster, name = 'cache') =>
  cluster.kubectl(['apply', '--filename=-'], { stdin: yaml(secret(name, { word: password })) });
const storedIn = (folder) => folder.read('.lockstep/state/shop.json');

test('an unlisted lookup that matters stops the plan, and a listed one is answered and masked', async ({
  folder,
  cluster,
  run,
}) => {
  await createSecret(cluster);
  await folder.write({ ...linkChart(), ...stackOf(cluster) });
  const line = `Secret/${cluster.namespace}/cache`;
  const refused = await run('plan');
  expect(refused).toMatchObject({
    status: 1,
    changes: [],
    errors: [{ message: expect.stringContaining(`lookup: [${line}]`) }],
  });

  await folder.write(stackOf(cluster, { helm: { lookup: [line] } }));
  const applied = await run('apply', '--yes');
  expect(applied.changes[0].fields).toContainEqual({ path: 'data', after: { plain: 'readable', url: '(sensitive)' } });
  expect((await cluster.get('configmap/link')).data.url).toBe(`redis://:${password}@cache`);
  expect(actions(await run('plan'))).toEqual({});

  // The chart stops reading the Secret, and the cluster still holds what it once made.
  await folder.write({ ...chart('shop', { 'templates/link.yaml': link('redis://cache') }), ...stackOf(cluster) });
  const dropped = await run('plan');
  expect(actions(dropped)).toEqual({ link: 'update' });
  expect(JSON.stringify([refused, applied, dropped, await storedIn(folder)])).not.toContain(password);
});

test('only the lookups that matter are asked for', async ({ folder, cluster, run }) => {
  await Promise.all(['cache', 'unused'].map((name) => createSecret(cluster, name)));
  const calls = `{{- $unused := "unused" | lookup "v1" "Secret" .Release.Namespace -}}
{{- if lookup "v1" "Secret" .Release.Namespace (printf "%s|)" "absent") }}{{ fail "found" }}{{ end -}}
{{- range (lookup "example.com/v1" "Unknown" "" "").items }}{{ fail "found" }}{{ end -}}
`;
  await folder.write({ ...chart('shop', { 'templates/link.yaml': calls + link(fromSecret) }), ...stackOf(cluster) });
  expect((await run('plan')).errors).toMatchObject([
    { message: expect.stringMatching(/lookup: \[Secret\/[\w-]+\/cache\]$/) },
  ]);
});

test('a chart that finds only what it wrote itself needs no list', async ({ folder, cluster, run }) => {
  const own = `apiVersion: v1
kind: Secret
metadata: {name: cache}
{{- $word := dig "data" "word" (b64enc "from-values") (lookup "v1" "Secret" .Release.Namespace "cache") }}
data:
  word: {{ $word }}
  checksum: {{ sha256sum $word | b64enc }}
`;
  await folder.write({ ...chart('shop', { 'templates/own.yaml': own }), ...stackOf(cluster) });
  expect(await run('apply', '--yes')).toMatchObject({ status: 0 });
  expect(await run('plan', '--exit-code')).toMatchObject({ status: 0 });
});

test('a name that a Secret shapes is refused, since no plan could mask it', async ({ folder, cluster, run }) => {
  await createSecret(cluster);
  const named = `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: "x-${fromSecret}"}\n`;
  await folder.write({
    ...chart('shop', { 'templates/named.yaml': named }),
    ...stackOf(cluster, { helm: { lookup: ['Secret/*'] } }),
  });
  const plan = await run('plan');
  expect(plan.errors).toMatchObject([{ message: expect.stringContaining('cannot be masked') }]);
  expect(JSON.stringify(plan)).not.toContain(password);
});

test("a pull request gets true answers only for its base branch's list, within the operator's namespaces", async ({
  github,
  repo,
  cluster,
  aws,
  onTestFinished,
}) => {
  const clusters = [{ name: 'staging', namespaces: [cluster.namespace] }];
  const lockstep = await startLockstep({
    github,
    repo,
    cluster,
    aws,
    config: { repositories: [{ name: repo.fullName, clusters }] },
  });
  onTestFinished(() => lockstep.stop());
  const team = teamOf({ repo, lockstep, cluster });
  await createSecret(cluster);
  const sent = [];
  await cluster.admit({ resources: ['configmaps'] }, ({ object }) => void sent.push(object.data?.url));
  const entry = { 'lockstep.yaml': stacksFile(cluster.namespace, { name: 'shop', helm: { lookup: ['Secret/*/*'] } }) };

  const pull = await team.open({ ...entry, ...inFolder('shop', linkChart()) });
  expect(commentOn(pull)).toContain('gave the chart stand-ins');
  expect(sent.join()).not.toContain(password);
  await team.merge(pull);
  expect(await team.dataOf('link')).toMatchObject({ url: `redis://:${password}@cache` });

  const later = await team.open(inFolder('shop', linkChart('other')));
  expect(sent.at(-1)).toBe(`redis://:${password}@other`);
  const outside = await team.open({
    'shop/templates/link.yaml': link(fromSecret.replace('.Release.Namespace', '"kube-system"')),
  });
  expect(commentOn(outside)).toContain('a list of namespaces');
  const reports = [pull, later, outside].map((each) => [each.comments(), each.checks()]);
  expect(JSON.stringify([reports, lockstep.logs, await everyStoredVersion(aws)])).not.toContain(password);
});

test('a chart may repeat a hook, and name an object by its revision', async ({ folder, cluster, run }) => {
  const settings = (events, phase) =>
    yaml(configMap('bootstrap', { phase }, { annotations: { 'helm.sh/hook': events } }));
  const fixed = (v) => yaml({ ...configMap('fixed-{{ $.Release.Revision }}', { v }), immutable: true });
  const written = [];
  await cluster.admit(
    { resources: ['configmaps'] },
    ({ dryRun, object }) => void (!dryRun && written.push(object.data?.phase ?? object.data?.v)),
  );
  const hooks = {
    'templates/a.yaml': settings('post-install', 'late'),
    'templates/b.yaml': settings('pre-install', 'early'),
  };
  await folder.write({ ...chart('shop', { ...hooks, 'templates/fixed.yaml': fixed('one') }), ...stackOf(cluster) });
  expect(await run('validate')).toMatchObject({ status: 0 });
  await run('apply', '--yes');
  expect(written.filter(Boolean)).toEqual(['early', 'one', 'late']);
  await folder.write({ 'templates/fixed.yaml': fixed('two') });
  expect(actions(await run('apply', '--yes'))).toEqual({ 'fixed-1': 'replace' });
});
