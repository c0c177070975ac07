import { expect, test } from 'vitest';
import { folderCheckout } from '../../../functions/manifests/folder-checkout.ts';
import { readStacks } from '../../../functions/manifests/stacks-file.ts';
import { renderShop, shopChart, useHelm } from '../helm/support.ts';
import { configMap, folderWith } from './support.ts';

useHelm();

const web = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: written, annotations: {old: x}}
spec:
  replicas: 1
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: 'web:1'}, {name: side, image: 'side:1'}]}
`;
const component = 'apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\n';

/** `lines` start on line 6 of lockstep.yaml. */
const edit = (files, lines, more = '') =>
  renderShop(files, { entry: `kustomize:\n${lines.replace(/^/gm, '  ')}\n${more}` });

// The expected values are those of `flux build kustomization --dry-run`.
test("a stack edits its folder's own kustomization, as Flux does", async () => {
  const own = `resources: [web.yaml]
namePrefix: own-
nameSuffix: -kept
namespace: own
patches: [{target: {name: web}, patch: '- {op: replace, path: /spec/replicas, value: 2}'}]
images: [{name: web, newName: mirror/web, digest: 'sha256:0a'}]
`;
  const { objects, errors } = await edit(
    { 'shop/kustomization.yaml': own, 'shop/web.yaml': web },
    `namePrefix: eu-
namespace: shop
images: [{name: web, newTag: 1.10}, {name: side, newName: mirror/side}]
patches:
- target: {name: web, namespace: written}
  patch: |
    - {op: test, path: /spec/replicas, value: 2}
    - {op: replace, path: /spec/replicas, value: 3}`,
  );
  expect(errors).toEqual([]);
  expect(objects).toMatchObject([
    {
      metadata: { name: 'eu-web-kept', namespace: 'shop' },
      spec: {
        replicas: 3,
        template: { spec: { containers: [{ image: 'web:1.10' }, { image: 'mirror/side:1' }] } },
      },
    },
  ]);
});

test('labels and annotations reach selectors and templates only where they say so', async () => {
  const { objects } = await edit(
    {
      'shop/kustomization.yaml': 'resources: [web.yaml]\ncommonLabels: {own: folder, all: folder}',
      'shop/web.yaml': web,
    },
    `labels:
- pairs: {own: 1}
- {pairs: {all: yes}, includeSelectors: true}
- {pairs: {pods: x}, includeTemplates: true}
annotations: {old: new}
commonAnnotations: {everywhere: x}
replicas: [{name: web, count: 4}]`,
  );
  const [{ metadata, spec }] = objects;
  expect(metadata.labels).toEqual({ own: '1', all: 'yes', pods: 'x' });
  expect(metadata.annotations).toEqual({ old: 'new', everywhere: 'x' });
  expect(spec.selector.matchLabels).toEqual({ app: 'web', own: 'folder', all: 'yes' });
  expect(spec.template.metadata).toEqual({
    labels: { app: 'web', own: 'folder', all: 'yes', pods: 'x' },
    annotations: { everywhere: 'x' },
  });
  expect(spec.replicas).toBe(4);
});

test('over a plain folder, patches keep their types, and components and patch files are no resources', async () => {
  const { objects, errors, manifests } = await edit(
    {
      'shop/web.yaml': web,
      'shop/slow.yaml': '- {op: add, path: /spec/minReadySeconds, value: 9}',
      'shop/extra/kustomization.yaml': `${component}resources: [a.yaml]`,
      'shop/extra/a.yaml': configMap('extra', `data: {region: '\${region}'}`),
    },
    `components: [extra]
patches:
- {path: slow.yaml, target: {kind: Deployment}}
- patch:
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web, namespace: written, annotations: {old: null, port: "80"}}
    spec: {replicas: 5}
- target: {kind: Deployment}
  patch:
  - {op: add, path: /spec/paused, value: true}`,
    'substitute: {region: eu}',
  );
  expect(errors).toEqual([]);
  expect(objects).toMatchObject([
    { data: { region: 'eu' } },
    { spec: { replicas: 5, paused: true, minReadySeconds: 9 } },
  ]);
  expect(objects[1].metadata.annotations).toEqual({ port: '80' });
  expect(['replicas', 'paused', 'selector'].map((key) => manifests[1].placeOf(['spec', key]))).toEqual([
    { file: 'lockstep.yaml', line: 13 },
    { file: 'lockstep.yaml', line: 16 },
    { file: 'shop/web.yaml', line: 6 },
  ]);
});

const patchOf = (path) => `{target: {name: web}, patch: [{op: replace, path: ${path}, value: 1}]}`;

test.each([
  [`patches:\n- ${patchOf('/spec/replicas')}\n- ${patchOf('/no/such')}`, /^lockstep.yaml:8: A JSON patch cannot reach/],
  ['namePrefix: a-\nreplicas: [{name: nobody, count: 1}]', /^lockstep.yaml:7: replicas names "nobody"/],
  ['components: [../missing]', /^lockstep.yaml:6: missing does not exist/],
  ['components: [../../out]', /^lockstep.yaml:6: This path leads out/],
  ['components: [../broken]', /^broken\/kustomization.yaml:3: replicas names "nobody"/],
])('an error points at its cause: %s', async (lines, error) => {
  const files = {
    'shop/kustomization.yaml': `resources: [web.yaml]\npatches: [{target: {name: web}, path: own.yaml}]`,
    'shop/own.yaml': '- {op: remove, path: /metadata/annotations}',
    'shop/web.yaml': web,
    'broken/kustomization.yaml': `${component}replicas: [{name: nobody, count: 1}]`,
  };
  expect((await edit(files, lines)).errors).toEqual([expect.stringMatching(error)]);
});

test("a fault of the folder's own is not blamed on the stack's patches", async () => {
  const own = `resources: [web.yaml]\npatches: [{target: {name: web}, patch: '- {op: remove, path: /no/such}'}]`;
  const files = { 'shop/kustomization.yaml': own, 'shop/web.yaml': web };
  const { errors } = await edit(files, `patches: [${patchOf('/spec/replicas')}]`);
  expect(errors).toEqual([expect.stringMatching(/^shop\/kustomization.yaml:2: /)]);
});

test('over a chart, templates and hooks are patched, and crds/ is not', async () => {
  const hook = (event) => configMap('hook', `  annotations: {helm.sh/hook: ${event}}\n`);
  const { manifests, errors } = await edit(
    shopChart({
      'templates/web.yaml': web,
      'templates/hooks.yaml': `${hook('pre-install')}---\n${hook('post-install')}`,
      'crds/a.yaml': configMap('untouched'),
    }),
    `images: [{name: web, newTag: 2}]
patches: [{target: {kind: ConfigMap}, patch: [{op: add, path: /immutable, value: true}]}]`,
  );
  expect(errors).toEqual([]);
  const byName = Object.fromEntries(manifests.map((each) => [each.object.metadata.name, each]));
  expect(manifests).toHaveLength(3);
  expect(byName.web.object.spec.template.spec.containers[0].image).toBe('web:2');
  expect(byName.untouched.object.immutable).toBeUndefined();
  expect([byName.hook, ...byName.hook.otherForms].map(({ object }) => object.immutable)).toEqual([true, true]);
});

test("{1} fills in for each folder, except in a regular expression's group", async () => {
  const folder = await folderWith({
    'lockstep.yaml': `stacks:
- name: '{1}'
  path: '*'
  cluster: c
  omit: ['Secret/{1}/*']
  kustomize:
    namespace: '{1}'
    patches: [{patch: {team: '{1}', replacement: '\${1}'}}]`,
    'a/.keep': '',
    'b/.keep': '',
  });
  expect(await readStacks(folderCheckout(folder.path))).toMatchObject(
    ['a', 'b'].map((team) => ({
      omit: [`Secret/${team}/*`],
      kustomize: { namespace: team, patches: [{ patch: { team, replacement: `\${1}` } }] },
    })),
  );
});

test('an omitted object is left out under its final name, and its faults do not count', async () => {
  const files = {
    'shop/a.yaml': [configMap('kept'), configMap('gone', `data: {a: '\${unset}'}\n`), web].join('---\n'),
    'shop/b.yaml': 'apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata: {name: gone}',
  };
  const more = "substitute: {}\nomit: ['*/default/eu-gone', Deployment/eu-web]";
  expect(await edit(files, 'namePrefix: eu-', more)).toMatchObject({
    objects: [{ kind: 'ClusterRole' }, { metadata: { name: 'eu-kept' } }],
    errors: [],
  });
});
