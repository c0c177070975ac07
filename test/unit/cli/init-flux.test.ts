// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are Flux's variables
import { existsSync, rmSync } from 'node:fs';
import { beforeAll, expect, onTestFinished } from 'vitest';
import { chart, inFolder, startChartRepository } from '../../sandbox/charts.ts';
import { test } from '../../sandbox/fixtures.ts';
import { configMap, secret, yaml } from '../../sandbox/manifests.ts';
import { ageKey, encrypted, onlySecretValues } from '../../sandbox/sops.ts';
import { putOnPath } from '../../sandbox/tools.ts';
import { init, plain } from './init-support.ts';

beforeAll(() => putOnPath('helm'));

const object = (group, kind) => (name, spec) => ({
  apiVersion: `${group}.fluxcd.io/v1`,
  kind,
  metadata: { name, namespace: 'flux-system' },
  spec,
});
const sourceRef = { kind: 'GitRepository', name: 'flux-system' };
const flux = (name, spec) => object('kustomize.toolkit', 'Kustomization')(name, { sourceRef, ...spec });
const source = (kind, name, spec) => object('source.toolkit', kind)(name, spec);
const release = object('helm.toolkit', 'HelmRelease');
const names = (objects) => objects.map(({ metadata }) => metadata.name).sort();

test('Kustomizations are followed from each cluster, with their patches and inherited variables', async ({
  folder,
}) => {
  const cluster = (name) => ({
    [`clusters/${name}/kustomization.yaml`]: `resources: [../../common, sync.yaml]
patches:
  - target: {name: shop}
    patch: '- {op: add, path: /spec/dependsOn, value: [{name: base}, {name: theirs}]}'
`,
    [`clusters/${name}/sync.yaml`]: yaml(
      flux('root', { path: `./clusters/${name}`, postBuild: { substitute: { NAME: name, ENV: '${NAME}' } } }),
    ),
    [`settings/${name}.yaml`]: yaml(configMap('settings', { SIZE: `${name}-size` })),
    [`shop/${name}/a.yaml`]: yaml(configMap('a', { host: '${HOST}', size: '${SIZE}' })),
  });
  const { stacks, unresolved, notesOn, said, render } = await init(folder, {
    ...cluster('east'),
    ...cluster('west'),
    ...plain('base', 'deploy'),
    'common/kustomization.yaml': 'resources: [all.yaml]',
    'common/all.yaml': yaml(
      flux('base', {
        path: './base',
        prune: false,
        targetNamespace: 'tools',
        serviceAccountName: 'ops',
        timeout: '2m',
      }),
      flux('shop', {
        path: './shop/${ENV}',
        postBuild: {
          substitute: { HOST: '${ENV}.shop${UNSET}' },
          substituteFrom: [{ kind: 'ConfigMap', name: 'settings' }],
        },
      }),
      flux('theirs', { path: './deploy', sourceRef: { kind: 'OCIRepository', name: 'vendor' } }),
    ),
  });

  expect(Object.keys(stacks).sort()).toEqual(
    ['base', 'shop', 'theirs'].flatMap((name) => [`${name}-east`, `${name}-west`]),
  );
  expect(stacks['shop-west']).toMatchObject({
    path: 'shop/west',
    cluster: 'west',
    apply: 'off',
    dependsOn: ['base-west', 'theirs-west'],
    substituteFrom: ['settings/west.yaml'],
  });
  expect(await render('shop-west')).toMatchObject([{ data: { host: 'west.shop', size: 'west-size' } }]);
  expect(stacks['base-east']).toMatchObject({
    drift: 'correct',
    serviceAccount: 'flux-system/ops',
    healthTimeout: 120,
  });
  expect(stacks['base-east'].substitute).toBeUndefined();
  expect(notesOn('base-east')).toContain('prune: false');
  expect(Object.keys(unresolved)).toEqual(['theirs-east', 'theirs-west']);
  expect(said).toMatch(/clusters\/east\/sync.yaml:1: It only lists/);
});

test("a parent's patch reaches its children, and what it has switched off stays off", async ({ folder }) => {
  const patch = [
    { op: 'add', path: '/spec/components', value: ['../../parts/probe'] },
    { op: 'add', path: '/spec/commonMetadata', value: { labels: { team: 'ovens' } } },
  ];
  const { stacks, said, render } = await init(folder, {
    'flux/entry/all.yaml': yaml(
      flux('all', { path: 'apps', patches: [{ target: { kind: 'Kustomization' }, patch: JSON.stringify(patch) }] }),
    ),
    'apps/kustomization.yaml': 'resources: [namespace.yaml, web.yaml]',
    'apps/namespace.yaml': 'apiVersion: v1\nkind: Namespace\nmetadata: {name: shop}\n',
    'apps/web.yaml': yaml(flux('web', { path: 'apps/web', targetNamespace: 'shop', namePrefix: 'x-' })),
    'spare/sync.yaml': yaml(flux('spare', { path: 'apps/web' })),
    'apps/web/.sops.yaml': 'creation_rules: []',
    'apps/old.yaml': yaml(flux('old', { path: 'apps/web' })),
    'apps/web/a.yaml': yaml({ ...configMap('a'), metadata: { name: 'a', namespace: 'elsewhere' } }),
    'parts/probe/kustomization.yaml':
      'apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nresources: [b.yaml]\n',
    'parts/probe/b.yaml': yaml(configMap('b')),
  });
  expect(Object.keys(stacks)).toEqual(['all', 'web']);
  expect(stacks.web.dependsOn).toEqual(['all']);
  expect(names(await render('all'))).toEqual(['shop']);
  expect((await render('web')).map(({ metadata }) => metadata)).toEqual(
    ['x-a', 'x-b'].map((name) => ({ name, namespace: 'shop', labels: { team: 'ovens' } })),
  );
  expect(said).toMatch(/apps\/old.yaml: .* no root leads to/);
});

test('a folder without a kustomization holds what Flux would read of it', async ({ folder }) => {
  const { unresolved, render } = await init(folder, {
    'sync/all.yaml': yaml(flux('web', { path: 'web' }), flux('hidden', { path: 'hidden' })),
    '.sourceignore': '/*\n!/web/\n!/hidden/\n*.draft.yaml\n',
    ...plain('web', 'hidden/.also'),
    'web/b.json': JSON.stringify(configMap('json')),
    'web/c.draft.yaml': yaml(configMap('draft')),
    'web/built/kustomization.yaml': 'resources: [d.yaml]',
    'web/built/d.yaml': yaml(configMap('d')),
    'web/built/unlisted.yaml': yaml(configMap('unlisted')),
  });
  expect(names(await render('web'))).toEqual(['a', 'd']);
  expect(unresolved).toEqual({ hidden: ['path'] });
});

test('a source counts if it is made from this repository, and any other is unresolved', async ({ folder }) => {
  const artifact = (name, ...copy) => ({
    name,
    copy: copy.map(([from, to]) => ({ from: `@git/${from}`, to: `@artifact/${to}` })),
  });
  const from = (kind, name, path) => flux(name, { path, sourceRef: { kind, name } });
  const { stacks, unresolved } = await init(
    folder,
    {
      ...plain('apps/base', 'apps/other', 'tools'),
      'apps/base/kustomization.yaml': 'resources: [a.yaml]',
      'apps/live/kustomization.yaml': 'resources: [../base]',
      'sync/all.yaml': yaml(
        object('source.extensions', 'ArtifactGenerator')('split', {
          sources: [{ alias: 'git', ...sourceRef }],
          artifacts: [
            artifact('whole', ['apps/**', '']),
            artifact('folder', ['apps/other/', 'x/']),
            artifact('swapped', ['apps/live/**', 'live/'], ['tools/**', 'base/']),
            artifact('joined', ['apps/live/**', ''], ['tools/**', '']),
          ],
        }),
        source('GitRepository', 'flux-system', { url: 'https://git.example.invalid/ours' }),
        source('GitRepository', 'tagged', { url: 'ssh://git@git.example.invalid/ours.git', ref: { tag: 'v1' } }),
        source('GitRepository', 'theirs', { url: 'https://user:hunter2@git.example.invalid/theirs' }),
        flux('tools', { path: 'tools' }),
        flux('future', { path: 'apps/other', newSetting: true }),
        from('ExternalArtifact', 'whole', './live'),
        from('ExternalArtifact', 'folder', 'x/other'),
        from('ExternalArtifact', 'swapped', 'live'),
        from('ExternalArtifact', 'joined', '.'),
        from('OCIRepository', 'pushed', 'live'),
        from('GitRepository', 'tagged', 'tools'),
        from('GitRepository', 'theirs', 'tools'),
      ),
    },
    { source: ['pushed=apps'] },
  );
  expect([stacks.whole.path, stacks.folder.path, stacks.pushed.path]).toEqual(['apps/live', 'apps/other', 'apps/live']);
  expect(unresolved).toEqual({
    future: ['newSetting'],
    swapped: ['sourceRef'],
    joined: ['sourceRef'],
    tagged: ['sourceRef'],
    theirs: ['It comes from the GitRepository theirs (git.example.invalid/theirs)'],
  });
  expect(await folder.read('lockstep.yaml')).not.toContain('hunter2');
});

test('a variable that is not in Git marks only the stacks that it lands in', async ({ folder }) => {
  const using = (kind, name) => ({ postBuild: { substituteFrom: [{ kind, name }] } });
  const { unresolved, render, notesOn } = await init(folder, {
    'sync/all.yaml': yaml(
      flux('uses', { path: 'uses', ...using('Secret', 'vault') }),
      flux('spared', { path: 'spared', ...using('Secret', 'vault') }),
      flux('parent', { path: 'parent', ...using('Secret', 'vault') }),
      flux('copy', { path: 'uses', ...using('ConfigMap', 'generated') }),
      flux('settings', { path: 'settings' }),
      flux('open', { path: 'uses', ...using('Secret', 'open') }),
      { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'open' }, stringData: { TOWN: 'hunter2' } },
    ),
    ...plain('spared'),
    'uses/a.yaml': yaml(configMap('a', { town: '${TOWN:=york}', street: 'at-${STREET}' })),
    'parent/all.yaml': yaml(
      flux('child', { path: 'spared', nameSuffix: '-${TOWN}' }),
      flux('sibling', { path: 'spared' }),
    ),
    'settings/kustomization.yaml':
      'configMapGenerator: [{name: generated, literals: [TOWN=hull], options: {disableNameSuffixHash: true}}]',
  });
  expect(Object.keys(unresolved).sort()).toEqual(['child', 'open', 'uses']);
  expect(await render('copy')).toMatchObject([{ data: { town: 'hull', street: 'at-' } }]);
  expect(notesOn('copy')).toContain('Nothing sets STREET');
  expect(await folder.read('lockstep.yaml')).not.toContain('hunter2');
});

const echo = (version) =>
  chart(
    'echo',
    {
      'templates/a.yaml':
        'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: {{ .Release.Name }}}\ndata: {values: {{ toJson .Values | quote }}}\n',
    },
    { version },
  );

test('HelmReleases become Helm stacks, and their own stack omits them', async ({ folder }) => {
  const charts = await startChartRepository();
  onTestFinished(charts.stop);
  for (const version of ['1.2.0', '1.10.0', '1.11.0-rc.1', '2.0.0']) await charts.publish(echo(version));
  const patch = JSON.stringify([{ op: 'add', path: '/data/patched', value: 'indeed' }]);
  const { stacks, unresolved, render } = await init(
    folder,
    {
      'sync/all.yaml': yaml(
        flux('web', { path: 'web' }),
        flux('later', { path: 'later', dependsOn: [{ name: 'web' }] }),
      ),
      ...plain('later'),
      ...inFolder('charts/echo', echo('0.1.0')),
      'web/kustomization.yaml': `resources: [all.yaml]
configMapGenerator: [{name: shared, files: [values.yaml=shared.yaml], options: {disableNameSuffixHash: true}}]`,
      'web/shared.yaml': 'a: file\nb: file\nc: file\n',
      'web/all.yaml': yaml(
        configMap('inline', { 'values.yaml': 'b: map\nc: map', size: '3' }),
        source('HelmRepository', 'http', { url: charts.url }),
        source('OCIRepository', 'oci', { url: `${charts.oci}/echo`, ref: { semver: '>=1.0.0, <1.5' } }),
        release('web', {
          chart: { spec: { chart: 'echo', version: '1.x', sourceRef: { kind: 'HelmRepository', name: 'http' } } },
          targetNamespace: 'shop',
          install: { createNamespace: true },
          dependsOn: [{ name: 'cache' }],
          valuesFrom: [
            { kind: 'ConfigMap', name: 'shared' },
            { kind: 'ConfigMap', name: 'inline' },
            { kind: 'ConfigMap', name: 'inline', valuesKey: 'size', targetPath: 'd.size' },
          ],
          values: { c: 'on' },
          postRenderers: [{ kustomize: { patches: [{ target: { kind: 'ConfigMap' }, patch }] } }],
        }),
        release('cache', { chartRef: { kind: 'OCIRepository', name: 'oci' } }),
        release('local', {
          chart: { spec: { chart: './charts/echo', sourceRef } },
          valuesFrom: [{ kind: 'Secret', name: 'vault' }],
        }),
      ),
    },
    { helmReleases: true, offline: false },
  );

  expect(stacks['web-release']).toMatchObject({
    namespace: 'shop',
    createNamespace: true,
    dependsOn: ['cache'],
    helm: { version: '1.10.0', valuesFiles: ['../../web/shared.yaml', 'values.yaml'] },
  });
  expect(await render('web-release')).toMatchObject([
    {
      metadata: { name: 'shop-web' },
      data: { patched: 'indeed', values: '{"a":"file","b":"map","c":"on","d":{"size":3}}' },
    },
  ]);
  expect(stacks.cache.helm).toMatchObject({ repository: charts.oci, chart: 'echo', version: '1.2.0' });
  expect(names(await render('local'))).toEqual(['local']);
  expect(unresolved).toEqual({ local: ['valuesFrom'] });
  expect(names(await render('web'))).toEqual(['inline', 'shared']);
  expect(stacks.later.dependsOn.sort()).toEqual(['cache', 'local', 'web', 'web-release']);
});

test('encrypted files are named and never copied, and a release that needs an encrypted variable is unresolved', async ({
  folder,
}) => {
  const age = ['--age', (await ageKey()).recipient];
  const local = { chart: { spec: { chart: 'charts/echo', sourceRef } } };
  const { stacks, unresolved } = await init(
    folder,
    {
      'sync/all.yaml': yaml(
        flux('web', { path: 'web', postBuild: { substituteFrom: [{ kind: 'Secret', name: 'vars' }] } }),
      ),
      'vars/vars.yaml': await encrypted('vars.yaml', yaml(secret('vars', { DOMAIN: 'hunter2' })), [
        ...age,
        ...onlySecretValues,
      ]),
      ...inFolder('charts/echo', echo('0.1.0')),
      'web/kustomization.yaml': `resources: [all.yaml]
secretGenerator: [{name: login, files: [values.yaml=login.yaml], options: {disableNameSuffixHash: true}}]`,
      'web/login.yaml': await encrypted('login.yaml', 'password: hunter2', age),
      'web/all.yaml': yaml(
        release('file', { ...local, valuesFrom: [{ kind: 'Secret', name: 'login' }] }),
        release('variable', { ...local, values: { host: 'shop.${DOMAIN}' } }),
      ),
    },
    { helmReleases: true },
  );
  expect(stacks.web.substituteFrom).toEqual(['vars/vars.yaml']);
  expect(stacks.file.helm.valuesFiles).toEqual(['../../web/login.yaml', 'values.yaml']);
  expect(unresolved).toEqual({ variable: ['web fills in encrypted values'] });
});

test('init writes all of its files or none, and offline leaves a range unresolved', async ({ folder }) => {
  const files = {
    'web/all.yaml': yaml(
      source('HelmRepository', 'http', { url: 'http://127.0.0.1/charts' }),
      release('web', { chart: { spec: { chart: 'echo', sourceRef: { kind: 'HelmRepository', name: 'http' } } } }),
    ),
    'helm-releases/web': 'In the way',
  };
  await expect(init(folder, files, { helmReleases: true })).rejects.toThrow('Nothing was written');
  expect(['lockstep.yaml', '.github'].filter((file) => existsSync(folder.file(file)))).toEqual([]);
  rmSync(folder.file('helm-releases/web'));
  expect((await init(folder, {}, { helmReleases: true })).unresolved).toEqual({ web: ['version'] });
});

test("another repository's path that is here too is not taken, and an object that Flux only creates is marked", async ({
  folder,
}) => {
  const { unresolved } = await init(folder, {
    ...plain('deploy'),
    'seed/a.yaml': yaml(configMap('a', {}, { annotations: { 'kustomize.toolkit.fluxcd.io/ssa': 'IfNotPresent' } })),
    'sync/all.yaml': yaml(
      flux('seed', { path: 'seed' }),
      source('GitRepository', 'theirs', { url: 'https://git.example.invalid/theirs' }),
      flux('theirs', { path: 'deploy', sourceRef: { kind: 'GitRepository', name: 'theirs' } }),
    ),
  });
  expect(unresolved).toEqual({
    seed: ['Flux does not update ConfigMap/a'],
    theirs: [expect.stringContaining('It comes from')],
  });
});
