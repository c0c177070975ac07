import { existsSync } from 'node:fs';
import { load } from 'js-yaml';
import { expect } from 'vitest';
import { cli } from '../../sandbox/cli.ts';
import { test } from '../../sandbox/fixtures.ts';
import { configMap, yaml } from '../../sandbox/manifests.ts';

const manifest = yaml(configMap('settings'));
const plain = (...folders) => Object.fromEntries(folders.map((folder) => [`${folder}/settings.yaml`, manifest]));
const application = (name) => ({
  ...plain(`apps/${name}/base`),
  [`apps/${name}/base/kustomization.yaml`]: 'resources: [settings.yaml]\n',
  [`apps/${name}/overlays/staging/kustomization.yaml`]: 'resources: [../../base]\n',
  [`apps/${name}/overlays/prod/kustomization.yaml`]:
    'resources: [../../base]\npatches: [{path: patches/settings.yaml}]\n',
  ...plain(`apps/${name}/overlays/prod/patches`),
});

async function entriesOf(folder) {
  const { stacks } = load(await folder.read('lockstep.yaml')) as { stacks: object[] };
  return stacks.map((stack) => Object.values(stack).join(' '));
}

test('init finds what is deployable, folds what is alike, and writes a file that is valid', async ({ folder }) => {
  await folder.write({
    ...Object.assign({}, ...['shop', 'blog', 'mail'].map(application)),
    ...plain('clusters/eu/monitoring', 'tools', 'node_modules/some', '.github/hidden'),
    'components/debug/kustomization.yaml': 'apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\n',
    'charts/common/Chart.yaml': 'apiVersion: v2\nname: common\nversion: 1.0.0\ntype: library\n',
    'clusters/eu/monitoring/rules/alerts.yaml': yaml(configMap('alerts')),
    'package.json': '{"name": "shop"}',
    'catalog-info.yaml': 'apiVersion: backstage.io/v1alpha1\nkind: Component\nmetadata: {name: shop}\n',
    ...plain('mixed'),
    'mixed/values.yaml': 'replicas: 2\n',
  });
  const { status, stdout } = await cli(['init'], { cwd: folder.path });

  expect(await entriesOf(folder)).toEqual([
    '{1}-prod apps/*/overlays/prod prod off',
    '{1}-staging apps/*/overlays/staging staging off',
    'eu-monitoring clusters/eu/monitoring eu off',
    'tools tools default off',
  ]);
  expect(stdout).toMatch(/No stack for mixed: .*mixed\/values.yaml/);
  expect(stdout).toContain('Valid: 8 stacks');
  expect(status).toBe(0);
  const text = await folder.read('lockstep.yaml');
  expect(text).toContain('cluster: prod # a guess');
  const [, schema] = /^# yaml-language-server: \$schema=(.*)/.exec(text);
  expect(JSON.parse(await folder.read(schema)).properties).toHaveProperty('stacks');
});

test('names are unique and valid, and no pattern takes in a folder that is no stack', async ({ folder }) => {
  await folder.write({
    ...plain('apps/web', 'services/web', 'k8s/Café #1', 'k8s/2024', 'k8s/a b', 'k8s/a-b'),
    ...plain('teams/one', 'teams/two', 'teams/three'),
    'teams/docs/README.md': 'No manifests\n',
  });
  const { status } = await cli(['init', folder.path]);
  expect(status).toBe(0);
  expect((await entriesOf(folder)).map((entry) => entry.split(' ')[0])).toEqual([
    ...['apps-web', '2024', 'Cafe-1', 'k8s-a-b', 'k8s-a-b-2', 'services-web'],
    ...['teams-one', 'teams-three', 'teams-two'],
  ]);
});

test('a chart is a stack, and nothing inside it is', async ({ folder }) => {
  const chart = (name) => `apiVersion: v2\nname: ${name}\nversion: 1.0.0\n`;
  await folder.write({
    'charts/web/Chart.yaml': chart('web'),
    'charts/web/charts/cache/Chart.yaml': chart('cache'),
    ...plain('charts/web/templates'),
  });
  await cli(['init', folder.path]);
  expect(await entriesOf(folder)).toEqual(['web charts/web default off']);
});

test('init writes nothing without a stack, says why a stack is not valid, and never overwrites', async ({ folder }) => {
  expect(await cli(['init', folder.path])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('nothing was written'),
  });
  expect(existsSync(folder.file('lockstep.yaml'))).toBe(false);
  expect((await cli(['init', folder.file('absent')])).stderr).toContain('not a folder');

  await folder.write({ 'web.yaml': `${manifest}data: {}\n`, '.github/lockstep.schema.json': 'theirs' });
  expect(await cli(['init', folder.path])).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/web.yaml:\d+: /),
  });
  expect(await entriesOf(folder)).toEqual(['default . default off']);
  expect(await folder.read('.github/lockstep.schema.json')).toBe('theirs');

  await folder.write({ 'lockstep.yaml': 'mine' });
  expect(await cli(['init', folder.path])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('overwrites nothing'),
  });
  expect(await folder.read('lockstep.yaml')).toBe('mine');
});

test('init ends with a count, and fails while anything is unresolved', async ({ folder }) => {
  const source = (path) => ({ repoURL: 'https://git.example.invalid/shop', path });
  const template = (path) => ({
    metadata: { name: `${path}-{{name}}` },
    spec: { source: source(path), destination: { server: '{{server}}' } },
  });
  const set = (path) => ({
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'ApplicationSet',
    metadata: { name: path },
    spec: { generators: [{ clusters: { selector: { matchLabels: { tier: 'live' } } } }], template: template(path) },
  });
  await folder.write({ ...plain('web'), 'mail/main.jsonnet': '{}', 'sets.yaml': yaml(set('web'), set('mail')) });
  const { status, stdout } = await cli(['init', folder.path, '--cluster', 'a,tier=live', '--cluster', 'b,tier=live']);
  expect(stdout).toContain('Unresolved in mail-a, mail-b: Lockstep reads no Jsonnet');
  expect(stdout).toMatch(/Found 4 Applications: 2 carried over, 2 left.\n$/);
  expect(status).toBe(1);
  expect((await cli(['validate', folder.path])).stdout).toContain('Errors in 2 of 4 stacks.');
});
