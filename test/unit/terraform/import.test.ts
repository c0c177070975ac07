import { execFileSync, spawnSync } from 'node:child_process';
import { readdir, readFile, stat, symlink, writeFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import fc from 'fast-check';
import { load } from 'js-yaml';
import { expect } from 'vitest';
import { manifestText } from '../../../cli/yaml-text.ts';
import { readDocuments } from '../../../functions/manifests/yaml/documents.ts';
import { cli, cliPath } from '../../sandbox/cli.ts';
import { test } from '../../sandbox/fixtures.ts';
import { configMap, widget } from '../../sandbox/manifests.ts';
import { kubectlManifest, marking, resource, stateOf } from '../../sandbox/terraform.ts';

// Written by OpenTofu 1.11 with the providers kubectl 2.1 and kubernetes 3.1, or the one that its name says.
const fixture = (name) => fileURLToPath(new URL(`../../fixtures/terraform/${name}`, import.meta.url));

async function importInto(folder, state, ...flags) {
  const result = await cli([
    'terraform',
    'import',
    state,
    '--out',
    folder.file('out'),
    '--context',
    'staging',
    '--json',
    ...flags,
  ]);
  expect(result.status, result.stdout).toBe(0);
  const { objects, left, notes } = result.json();
  const texts = await Promise.all(objects.map(({ file }) => folder.read(`out/${file}`)));
  const written = Object.fromEntries(objects.map(({ kind, name }, index) => [`${kind}/${name}`, load(texts[index])]));
  return {
    objects,
    left,
    notes,
    written,
    stacks: load(await folder.read('out/lockstep.yaml')).stacks,
    stdout: result.stdout,
  };
}

async function importResources(folder, ...resources) {
  await folder.write({ state: stateOf(...resources) });
  return importInto(folder, folder.file('state'));
}

const addressesOf = (remarks) => remarks.map(({ address }) => address);
const lettingGo = (folder) =>
  execFileSync('sh', [folder.file('out/state-rm.sh'), folder.file('terraform')], { encoding: 'utf8' });

test.for(['shop.tfstate', 'shop.show.json'])(
  '%s becomes clean manifests, and its secrets stay behind',
  async (name, { folder }) => {
    const { written, left, stacks, stdout } = await importInto(folder, fixture(name));
    expect(Object.keys(written).sort()).toEqual([
      'ClusterRole/shop:reader',
      'ConfigMap/renamed-2',
      'ConfigMap/settings',
      'Deployment/web',
      'Service/team',
      'ServiceAccount/team-0',
      'ServiceAccount/team-1',
    ]);
    expect(written['Deployment/web'].metadata).toEqual({
      name: 'web',
      namespace: 'shop',
      annotations: { 'example.com/build': '7' },
    });
    expect(JSON.stringify(written)).not.toMatch(/null|status|clusterIP"/);
    expect(written['ClusterRole/shop:reader'].metadata).toEqual({
      name: 'shop:reader',
      annotations: { 'lockstep.dev/prune': 'keep' },
    });
    expect(written['Service/team'].spec.ports).toEqual([{ port: 80, targetPort: 8080 }]);
    expect(written['ServiceAccount/team-0']).toMatchObject({
      metadata: { labels: { 'example.com/tier': '1' } },
      automountServiceAccountToken: false,
    });
    const fields = [
      'spec.replicas',
      'metadata.annotations["example.com/build"]',
      'spec.template.spec.containers.main.image',
    ];
    expect(stacks.flatMap(({ ignore = [] }) => ignore)).toEqual([{ objects: 'Deployment/shop/web', fields }]);

    expect(addressesOf(left).sort()).toEqual([
      'kubectl_manifest.licence',
      'kubectl_manifest.marked',
      'kubectl_manifest.settings["secret"]',
      'kubernetes_manifest.token',
      'kubernetes_namespace_v1.shop',
      'kubernetes_secret_v1.database',
    ]);
    expect(stdout + JSON.stringify(written)).not.toContain('fixture-');
    expect((await cli(['validate', folder.file('out')])).stdout).toContain('7 objects');
  },
);

test('Terraform is told to let go of what was taken, and of nothing else', async ({ folder }) => {
  const { notes, stacks } = await importInto(folder, fixture('shop.tfstate'));
  expect(stacks.map(({ name, cluster }) => `${name} on ${cluster}`).sort()).toEqual([
    'default on staging',
    'edge on edge',
  ]);
  expect((await folder.read('out/removed.tf')).match(/(?<=from = ).*/g)).toEqual([
    'kubectl_manifest.reader',
    'kubectl_manifest.renamed',
    'kubectl_manifest.web',
    'module.team.kubernetes_manifest.account',
    'module.team.kubernetes_manifest.service',
  ]);
  expect(notes).toContainEqual({
    address: 'kubectl_manifest.settings',
    message: expect.stringContaining('state-rm.sh'),
  });

  await writeFile(folder.file('terraform'), '#!/bin/sh\nprintf "%s\\n" "$@"\n', { mode: 0o755 });
  const shown = JSON.parse(await readFile(fixture('shop.show.json'), 'utf8')).values.root_module;
  const addresses = addressesOf([...shown.resources, ...shown.child_modules[0].resources]);
  const taken = new Set(addresses.filter((address) => /reader|renamed|plain|web|module/.test(address)));
  expect(lettingGo(folder).trimEnd().split('\n')).toEqual(['state', 'rm', ...taken]);
});

test('secrets that are asked for are written for their owner alone, and stay masked in plans', async ({ folder }) => {
  const { written, stacks } = await importInto(folder, fixture('shop.tfstate'), '--include-secrets');
  expect(written['Secret/settings'].data).toEqual({ password: btoa('fixture-password') });
  expect((await stat(folder.file('out/manifests/default/shop/secret-settings.yaml'))).mode & 0o777).toBe(0o600);
  expect(stacks[0].sensitive).toEqual([
    { objects: 'ConfigMap/default/licence', fields: ['data.key'] },
    { objects: 'ConfigMap/default/marked', fields: ['data.key'] },
    { objects: 'ConfigMap/default/token', fields: ['data.token'] },
  ]);
});

test('old and odd entries are read, and a broken one costs only itself', async ({ folder }) => {
  const ignored = { 'ignore_fields.#': '2', 'ignore_fields.0': 'data.a.b', 'ignore_fields.1': '.' };
  const flat = { yaml_body: JSON.stringify(configMap('flat')), namespace: 'default', ...ignored };
  const old = JSON.parse(await readFile(fixture('kubernetes-2.7.tfstate'), 'utf8')).resources;
  const { written, left, notes, stacks } = await importResources(
    folder,
    ...old,
    resource('kubectl_manifest.flat', undefined, { attributes_flat: flat }),
    kubectlManifest(
      'unknown',
      configMap('unknown'),
      { wait_for: 'of another shape', ignore_fields: 7 },
      { schema_version: 9 },
    ),
    resource('kubectl_manifest.twice', {
      yaml_body: 'kind: A\nkind: B',
      yaml_body_parsed: JSON.stringify(configMap('twice')),
    }),
    resource('kustomization_resource.built', { manifest: JSON.stringify(configMap('built')) }),
    kubectlManifest('again', configMap('built', { key: 'other' })),
    kubectlManifest('globbed', configMap('globbed'), { mask_paths: ['**.key'] }),
    resource('kubectl_manifest.broken', { yaml_body: 'password: "hunter2' }),
    resource('kubernetes_manifest.imported', { manifest: null }),
    resource('helm_release.chart', {}),
    resource('aws_vpc.unrelated', {}),
  );
  expect(Object.keys(written)).toEqual(['old', 'flat', 'unknown', 'twice', 'built'].map((name) => `ConfigMap/${name}`));
  expect(written['ConfigMap/old'].data).toEqual({ a: '1', b: 'two' });
  expect(stacks[0].ignore).toEqual([{ objects: 'ConfigMap/default/flat', fields: ['data["a.b"]'] }]);
  expect(addressesOf(left)).toEqual([
    'kubectl_manifest.globbed',
    'kubectl_manifest.broken',
    'kubernetes_manifest.imported',
    'helm_release.chart',
  ]);
  expect(JSON.stringify(left)).not.toContain('hunter2');
  expect(notes).toEqual([{ address: 'kubectl_manifest.again', message: expect.stringContaining('another manifest') }]);
});

test('every name gets a file of its own inside the folder', async ({ folder }) => {
  const names = ['Reader', 'reader', 'reader-2', 'a:b', 'a?b', '..\\..\\up', '.hidden', 'x'.repeat(300), '../../up'];
  const role = (name) => ({ apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRole', metadata: { name } });
  const { objects, left } = await importResources(
    folder,
    ...names.map((name, index) => kubectlManifest(`r${index}`, role(name))),
  );
  expect(addressesOf(left)).toEqual(['kubectl_manifest.r8']);
  expect(new Set(objects.map(({ file }) => file.toLowerCase())).size).toBe(8);
  for (const { file } of objects) expect(file).toMatch(/^manifests\/default\/clusterrole-[\w.-]{1,130}\.yaml$/);
  expect((await cli(['validate', folder.file('out')])).stdout).toContain('8 objects');
});

test('a file or a link in the way stops the import before it writes anything', async ({ folder }) => {
  await folder.write({ 'out/Removed.tf': 'mine', 'elsewhere/file': '' });
  await symlink(folder.file('elsewhere'), folder.file('out/manifests'));
  const { status, stderr } = await cli(['terraform', 'import', fixture('shop.tfstate'), '--out', folder.file('out')]);
  expect(status).toBe(1);
  expect(stderr).toMatch(/Removed\.tf: This exists.*\n.*manifests: This exists/);
  expect(await readdir(folder.file('out'))).toEqual(['Removed.tf', 'manifests']);
  expect(await readdir(folder.file('elsewhere'))).toEqual(['file']);
});

test('an import that fails half way leaves nothing behind', async ({ folder }) => {
  const sized = (name, size) => kubectlManifest(name, configMap(name, { key: 'x'.repeat(size) }));
  await folder.write({ state: stateOf(sized('small', 1), sized('large', 10_000)), 'out/mine': '' });
  const command = [process.execPath, cliPath, 'terraform', 'import', 'state', '--out', 'out'];
  const { stderr } = spawnSync('sh', ['-c', 'ulimit -f 4; exec "$@"', 'sh', ...command], { cwd: folder.path });
  expect(String(stderr)).toContain('Nothing was written: EFBIG');
  expect(await readdir(folder.file('out'))).toEqual(['mine']);
});

test('a value that is marked elsewhere is recognised, also after jsonencode or urlencode', async ({ folder }) => {
  const holding = (name, key) => kubectlManifest(name, configMap(name, { key }));
  const { written } = await importResources(
    folder,
    resource('random_password.this', { result: 'p<w>&d/secret (1)' }, marking('result')),
    resource(
      'kubernetes_manifest.marked',
      { manifest: configMap('marked', { key: 'only-in-a-manifest' }) },
      marking('manifest', 'data', 'key'),
    ),
    holding('json', '{"password":"p\\u003cw\\u003e\\u0026d/secret (1)"}'),
    holding('url', 'postgres://shop:p%3Cw%3E%26d%2Fsecret+%281%29@db'),
    holding('reused', 'only-in-a-manifest'),
    holding('harmless', 'nothing to hide here'),
  );
  expect(Object.keys(written)).toEqual(['ConfigMap/harmless']);
});

test('audit does not take several provider configurations for one cluster', async () => {
  const { status, stderr } = await cli(['terraform', 'audit', fixture('shop.tfstate')]);
  expect([status, stderr]).toEqual([1, expect.stringContaining('default, edge. Choose one with --provider')]);
});

test('every value reads back as it was written', () => {
  const traps = [
    'yes',
    'n',
    'Off',
    '~',
    '0644',
    '0o17',
    '0B1',
    '1_0',
    '1e3',
    '.5',
    '1:30',
    '2001-01-01',
    '<<',
    '=',
    '---',
    '',
    ' ',
    '\n',
    '\t',
    '\r',
    '#',
    ': ',
    '\u0085',
    '\u2028',
    '\ufeff',
    '\0',
    'a',
    '😀',
  ];
  const text = fc.array(fc.constantFrom(...traps), { maxLength: 4 }).map((parts) => parts.join(''));
  const number = fc.constantFrom(0, -1, 0.5, 1e-7, 1e21, 9007199254740993n, -9223372036854775808n);
  const value = fc.oneof(text, number, fc.array(text));
  const property = fc.property(text, value, (key, value) => {
    const object = widget('example.com', { [key]: value });
    expect(readDocuments(Buffer.from(manifestText(object)), 'file').documents[0]?.value).toEqual(object);
  });
  fc.assert(property, { seed: 1, numRuns: 2000, examples: traps.map((trap) => [trap, trap]) });
});
