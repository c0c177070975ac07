import { rmSync } from 'node:fs';
import { beforeAll, expect } from 'vitest';
import { chart, inFolder } from '../../sandbox/charts.ts';
import { test } from '../../sandbox/fixtures.ts';
import { configMap, yaml } from '../../sandbox/manifests.ts';
import { putOnPath } from '../../sandbox/tools.ts';
import { init, plain } from './init-support.ts';

beforeAll(() => putOnPath('helm'));

const repoURL = 'https://git.example.invalid/shop.git';
const object = (kind, name, spec) => ({ apiVersion: 'argoproj.io/v1alpha1', kind, metadata: { name }, spec });
const argo = (name, source, spec = {}) =>
  object('Application', name, {
    source: { repoURL, ...source },
    destination: { name: 'east', namespace: 'shop' },
    ...spec,
  });
const set = (name, generator, { metadata, spec }, more = {}) =>
  object('ApplicationSet', name, { generators: [generator], template: { metadata, spec }, ...more });
const clusterSecret = (name, labels) => ({
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: { name, labels: { 'argocd.argoproj.io/secret-type': 'cluster', ...labels } },
  stringData: { name, server: `https://${name}.example.invalid`, config: 'hunter2' },
});
const summary = (stacks) =>
  Object.values<Record<string, string>>(stacks).map(({ name, path, cluster }) => `${name} ${path} ${cluster}`);

test('Applications keep their namespace, files, values and ignored fields', async ({ folder }) => {
  const ignoreDifferences = [
    { kind: 'Deployment', jsonPointers: ['/spec/replicas', '/metadata/annotations/a.b~1c'] },
    {
      kind: 'Job',
      namespace: 'shop',
      name: 'a',
      jqPathExpressions: ['.a[]?.b', '.c[] | select(.name == "x").d', '.e | keys'],
    },
  ];
  const parameters = [
    { name: 'image.tag', value: '1.10' },
    { name: 'replicas', value: '2' },
    { name: 'notes.a\\.b', value: '$ARGOCD_APP_NAME' },
  ];
  const { stacks, unresolved, notesOn, said, render } = await init(folder, {
    ...plain('flat', 'deep', 'deep/below', 'deep/old/x', 'web/templates', 'unused', 'mixed'),
    'deep/notes.yaml': 'no: manifest',
    'deep/b.yaml': yaml(configMap('b')),
    'mixed/more.jsonnet': '{}',
    'web/Chart.yaml': 'apiVersion: v2\nname: web\nversion: 1.0.0\n',
    'live.yaml': 'a: 1',
    'argo/apps.yaml': yaml(
      argo('flat', { path: 'flat', targetRevision: 'v1' }, { ignoreDifferences }),
      argo('deep', {
        path: 'deep',
        directory: { recurse: true, exclude: '{old/*,a.yaml}', include: '{*a,notes}.yaml' },
      }),
      argo('web', {
        path: 'web',
        helm: { valueFiles: ['/live.yaml'], values: 'mode: "on"\nlist: [{a: []}, {}]', parameters },
      }),
      argo(
        'cache',
        {},
        {
          source: undefined,
          sources: [
            {
              repoURL: 'charts.example.invalid/all',
              chart: 'cache',
              targetRevision: '1.2.3',
              helm: { valueFiles: ['$values/live.yaml'] },
            },
            { repoURL, ref: 'values' },
          ],
        },
      ),
      argo('mixed', { path: 'mixed' }),
      argo('plugin', { path: 'flat', plugin: { name: 'cue' } }),
      argo('theirs', { repoURL: 'https://token@git.example.invalid/other', path: '.' }),
    ),
  });

  expect(stacks.flat).toMatchObject({ cluster: 'east', namespace: 'shop', recursive: false });
  expect(stacks.flat.ignore).toEqual([
    { objects: 'Deployment/*', fields: ['spec.replicas', 'metadata.annotations["a.b/c"]'] },
    { objects: 'Job/shop/a', fields: ['a[*].b', 'c[x].d'] },
  ]);
  expect(notesOn('flat')).toContain('.e | keys');
  expect(stacks.deep.exclude).toEqual(['old/*', 'a.yaml', 'b.yaml', 'notes.yaml']);
  expect(await render('deep')).toHaveLength(1);
  expect(stacks.web.helm).toEqual({
    release: 'web',
    valuesFiles: ['../live.yaml'],
    values: { mode: 'on', list: [{ a: [] }, {}], image: { tag: '1.10' }, replicas: 2, notes: { 'a.b': 'web' } },
  });
  expect(stacks.cache).toMatchObject({
    path: '',
    helm: { repository: 'oci://charts.example.invalid/all', version: '1.2.3', valuesFiles: ['live.yaml'] },
  });
  expect(unresolved).toEqual({
    flat: ['targetRevision'],
    mixed: ['Lockstep reads no Jsonnet'],
    plugin: ['plugin'],
    theirs: ['It comes from git.example.invalid/other'],
  });
  expect(said).toMatch(/unused: No Application or Kustomization/);
});

test("an app of apps is rendered, and its children get their kustomize settings and their project's", async ({
  folder,
}) => {
  const kustomize = { namePrefix: 'x-', commonLabels: { team: 'ovens' }, replicas: [{ name: 'web', count: '3' }] };
  const syncPolicy = { automated: { selfHeal: true }, syncOptions: ['CreateNamespace=true'] };
  const window = (kind, applications) => ({ kind, schedule: '0 16 * * 5', duration: '64h', applications });
  const { stacks, notesOn, render } = await init(folder, {
    'root.yaml': yaml(argo('root', { path: 'apps', helm: { parameters: [{ name: 'name', value: 'web' }] } })),
    ...inFolder(
      'apps',
      chart('apps', {
        'templates/all.yaml': yaml(
          argo('{{ .Values.name }}', { path: 'web', kustomize }, { project: 'shop', syncPolicy }),
          object('AppProject', 'shop', {
            syncWindows: [window('deny', ['w*']), window('deny', ['other']), window('allow', ['*'])],
            destinationServiceAccounts: [{ server: '*', namespace: 'shop', defaultServiceAccount: 'ops:deployer' }],
          }),
        ),
      }),
    ),
    'web/kustomization.yaml': 'resources: [a.yaml]',
    'web/a.yaml':
      'apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec: {template: {spec: {containers: [{name: a, image: web}]}}}',
    'web/.argocd-source-web.yaml': 'kustomize: {images: ["web=localhost:5000/web:1.10"]}',
  });
  expect(Object.keys(stacks)).toEqual(['web']);
  expect(stacks.web).toMatchObject({
    drift: 'correct',
    createNamespace: true,
    serviceAccount: 'ops/deployer',
    freezes: [{ stacks: ['web'], cron: '0 16 * * 5', duration: '64h' }],
  });
  expect(notesOn('web')).toMatch(/prune: false.*project shop.*sync window/s);
  expect(await render('web')).toMatchObject([
    {
      metadata: { name: 'x-web' },
      spec: {
        replicas: 3,
        selector: { matchLabels: { team: 'ovens' } },
        template: { spec: { containers: [{ image: 'localhost:5000/web:1.10' }] } },
      },
    },
  ]);
});

const onCluster = { destination: { server: '{{server}}' } };
const merged = set(
  'merged',
  {
    merge: {
      mergeKeys: ['name'],
      generators: [
        { clusters: { selector: { matchLabels: { tier: 'live' } }, values: { folder: 'web' } } },
        { list: { elements: ['b', 'nowhere'].map((name) => ({ name, 'values.folder': 'old' })) } },
      ],
    },
  },
  argo('merged-{{name}}', { path: 'apps/{{values.folder}}' }, onCluster),
);

test('ApplicationSets are expanded as Argo CD expands them, and one that needs more than Git is unresolved', async ({
  folder,
}) => {
  const directories = [{ path: 'apps/*' }, { path: 'apps/old', exclude: true }];
  const notA = { matchExpressions: [{ key: 'at', operator: 'NotIn', values: ['a'] }] };
  const { stacks, unresolved } = await init(folder, {
    ...plain('apps/web', 'apps/old', 'tools'),
    'secrets/clusters.yaml': yaml(
      clusterSecret('a', { tier: 'live' }),
      clusterSecret('b', { tier: 'live' }),
      clusterSecret('c', {}),
    ),
    'sets.yaml': yaml(
      set('folders', { git: { repoURL, directories } }, argo('{{path[1]}}', { path: '{{path}}' })),
      set(
        'list',
        { list: { elements: [{ at: 'a' }, { at: 'b' }] }, selector: notA },
        argo('tools-{{ at }}', { path: 'tools' }, { destination: { name: '{{at}}' } }),
      ),
      merged,
      set('typo', { list: { elements: [{}] } }, argo('typo', { path: 'tools' }, { project: '{{team}}' })),
      set('previews', { pullRequest: {} }, argo('{{branch}}', { path: 'tools' })),
    ),
  });
  expect(summary(stacks)).toEqual([
    'web apps/web east',
    'tools-b tools b',
    'merged-a apps/web a',
    'merged-b apps/old b',
    'typo tools east',
    'previews unresolved/previews default',
  ]);
  expect(unresolved).toEqual({ typo: ['template'], previews: ['pullRequest'] });
  expect(await folder.read('lockstep.yaml')).not.toContain('hunter2');
});

test.for([
  [{}, { merged: ['clusters'], 'every-in-cluster': ['clusters'] }, ['merged', 'every-in-cluster']],
  [{ cluster: ['b,tier=live', 'c'] }, {}, ['merged-b', 'every-b', 'every-c', 'every-in-cluster']],
])('clusters that are not in Git are never guessed: %j', async ([options, left, names], { folder }) => {
  const every = set('every', { clusters: {} }, argo('every-{{name}}', { path: 'apps/web' }, onCluster));
  const { stacks, unresolved } = await init(
    folder,
    { ...plain('apps/web', 'apps/old'), 'sets.yaml': yaml(merged, every) },
    options as object,
  );
  expect(unresolved).toEqual(left);
  expect(Object.keys(stacks)).toEqual(names);
});

test('Go templates have their functions, in a matrix of files and lists and in a templatePatch', async ({ folder }) => {
  const generators = [
    { git: { repoURL, files: [{ path: 'sites/*/site.json' }], values: { where: '{{ .path.basename }}' } } },
    { list: { elementsYaml: '{{ .apps | toJson }}' } },
  ];
  const template = argo(
    '{{ .app }}-{{ .title | normalize }}',
    { path: 'apps/{{ .app }}' },
    { destination: { name: '{{ .values.where }}', namespace: '{{ .namespace | default "shop" }}' } },
  );
  const templatePatch = '{{ if .heals }}\nspec:\n  syncPolicy: {automated: {selfHeal: true}}\n{{ end }}';
  const one = { list: { elements: [{ app: 'web' }] } };
  const { stacks, unresolved } = await init(folder, {
    ...plain('apps/web', 'apps/mail'),
    'sites/eu/north/site.json': JSON.stringify({
      title: 'The North!',
      apps: [
        { app: 'web', heals: true },
        { app: 'mail', namespace: 'post' },
      ],
    }),
    'sets.yaml': yaml(
      set('sites', { matrix: { generators } }, template, { goTemplate: true, templatePatch }),
      set('missing', one, argo('missing', { path: 'apps/web' }, { project: '{{ .team }}' }), { goTemplate: true }),
      set('slug', one, argo('{{ slugify .app }}', { path: 'apps/web' }), { goTemplate: true }),
    ),
  });
  expect(stacks['web-the-north']).toMatchObject({
    path: 'apps/web',
    cluster: 'north',
    namespace: 'shop',
    drift: 'correct',
  });
  expect(stacks['mail-the-north']).toMatchObject({ namespace: 'post', drift: 'report' });
  expect(unresolved).toEqual({ missing: ['template'], slug: ['goTemplate'] });
});

test('roots that declare one name differently are different clusters, and --root chooses among them', async ({
  folder,
}) => {
  const local = { destination: { server: 'https://kubernetes.default.svc' } };
  const files = {
    ...plain('web/big', 'web/small'),
    ...Object.fromEntries(
      ['big', 'small'].map((size) => [`sites/${size}/web.yaml`, yaml(argo('web', { path: `web/${size}` }, local))]),
    ),
  };
  expect(summary((await init(folder, files)).stacks)).toEqual(['web-big web/big big', 'web-small web/small small']);
  rmSync(folder.file('lockstep.yaml'));
  await expect(init(folder, {}, { root: ['web'] })).rejects.toThrow('declares no Application');
  expect(summary((await init(folder, {}, { root: ['sites/small'] })).stacks)).toEqual(['web web/small default']);
});

test('an Application that cannot be parsed is marked, and nothing is guessed from folders instead', async ({
  folder,
}) => {
  const broken = 'apiVersion: argoproj.io/v1alpha1\nkind: Application\nspec: {destination: [\n';
  const { stacks, unresolved } = await init(folder, { ...plain('web'), 'argo/web.yaml': broken });
  expect(Object.keys(stacks)).toEqual(['argo']);
  expect(unresolved).toEqual({ argo: ['It did not render'] });
});

const nameless = { ...clusterSecret('b', {}), stringData: { server: 'https://b.example.invalid' } };
const onEachCluster = {
  ...plain('web'),
  'set.yaml': yaml(set('web', { clusters: {} }, argo('web-{{name}}', { path: 'web' }))),
};

test('--cluster-secrets refuses a Secret whose cluster it cannot read, and names its line', async ({ folder }) => {
  const files = { ...onEachCluster, '.saved.txt': yaml(nameless, clusterSecret('a', {})) };
  await expect(init(folder, files, { clusterSecrets: `${folder.path}/.saved.txt` })).rejects.toThrow(
    /saved\.txt:\d+: This cluster Secret lacks a name/,
  );
});

test('a cluster Secret in Git that init cannot read leaves the generated stacks unresolved', async ({ folder }) => {
  const { stacks } = await init(folder, {
    ...onEachCluster,
    'secrets/all.yaml': yaml(clusterSecret('a', {}), nameless),
  });
  expect(stacks['web-a'].unresolved).toEqual([expect.stringContaining('cannot read the cluster in the Secret b,')]);
});

test('an Application that is not saved as UTF-8 is named as left out', async ({ folder }) => {
  const { said } = await init(folder, {
    'argo/shop.yaml': yaml(argo('shop', { path: 'shop' })),
    'argo/blog.yaml': Buffer.from(`\ufeff${yaml(argo('blog', { path: 'blog' }))}`, 'utf16le'),
    ...plain('shop', 'blog'),
  });
  expect(said).toContain('argo/blog.yaml: The file is not UTF-8.');
});
