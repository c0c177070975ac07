import { expect, test } from 'vitest';
import { chart, inFolder } from '../../sandbox/charts.ts';
import { configMap, header } from '../manifests/support.ts';
import { echo, renderShop, repository, useHelm, valuesOf } from './support.ts';

useHelm();

const kustomization = (content) => ({ 'shop/kustomization.yaml': JSON.stringify(content, null, 2) });

test("a base's helmCharts are fetched, rendered and then patched by the overlay", async () => {
  const charts = await repository();
  await charts.publish(
    echo('web', {}, { 'templates/test.yaml': configMap('test', '  annotations: { helm.sh/hook: test }') }),
  );
  await charts.publish(chart('nothing', {}));
  const helmCharts = [
    {
      name: 'web',
      repo: charts.oci,
      version: '1.0.0',
      releaseName: 'front',
      valuesInline: { a: 'yes' },
      skipTests: true,
    },
    { name: 'nothing', repo: charts.url, version: '1.0.0', additionalValuesFiles: null },
  ];
  const files = {
    'base/kustomization.yaml': JSON.stringify({ helmCharts }),
    ...kustomization({ resources: ['../base'], namePrefix: 'live-', namespace: 'live' }),
  };
  const { objects, errors } = await renderShop(files, { hosts: [charts.host] });
  expect(errors).toEqual([]);
  expect(objects).toMatchObject([{ metadata: { name: 'live-front-web', namespace: 'live' } }]);
  expect(valuesOf(objects[0])).toEqual({ a: 'yes' });
  expect((await renderShop(files)).errors).toEqual([
    expect.stringMatching(/^base.kustomization.yaml:1: .*may not fetch/),
  ]);
});

test.for([
  ['override', { a: 'inline', b: 'file', c: 'more' }],
  ['merge', { a: 'file', b: 'file', c: 'more' }],
  ['replace', { a: 'inline', c: 'more' }],
])('valuesMerge: %s', async ([valuesMerge, values]) => {
  const entry = {
    name: 'web',
    valuesFile: 'file.yaml',
    valuesInline: { a: 'inline', c: 'inline' },
    additionalValuesFiles: ['more.yaml'],
    valuesMerge,
  };
  const { objects, manifests } = await renderShop({
    ...kustomization({ helmCharts: [entry] }),
    ...inFolder('shop/charts/web', echo('web')),
    'shop/file.yaml': 'a: file\nb: file',
    'shop/more.yaml': 'c: more',
  });
  expect(valuesOf(objects[0])).toEqual(values);
  expect(manifests[0].placeOf().file).toBe('shop/charts/web/templates/echo.yaml');
});

test('a HelmChartInflationGenerator is rendered like an item of helmCharts, beside other generators', async () => {
  const builtin = (kind, rest) => `apiVersion: builtin\nkind: ${kind}\nmetadata: {name: plugin}\n${rest}\n`;
  const files = {
    ...kustomization({ generators: ['charts.yaml', 'map.yaml'], namePrefix: 'live-' }),
    ...inFolder('shop/vendored/web', echo('web')),
    'shop/charts.yaml': builtin('HelmChartInflationGenerator', 'name: web\nchartHome: vendored\nvaluesFile: a.yaml'),
    'shop/map.yaml': builtin('ConfigMapGenerator', 'options: {disableNameSuffixHash: true}'),
    'shop/a.yaml': 'a: file',
  };
  const { objects, names } = await renderShop(files);
  expect(names).toEqual(['live-plugin', 'live-release-name-web']);
  expect(valuesOf(objects[1])).toEqual({ a: 'file' });
  const { errors } = await renderShop({
    ...files,
    'shop/charts.yaml': files['shop/charts.yaml'].replace('a.yaml', 'b.yaml'),
  });
  expect(errors).toEqual([expect.stringMatching(/^shop.charts.yaml:6: There is no values file/)]);
});

test('a random field is judged as kustomize leaves it', async () => {
  const secret = (password) => `${header('Secret', 'db')}stringData: { password: ${password} }`;
  const files = inFolder('shop/charts/db', chart('db', { 'templates/a.yaml': secret('{{ randAlpha 20 }}') }));
  const base = { helmCharts: [{ name: 'db' }], namePrefix: 'live-' };
  const { errors } = await renderShop({ ...files, ...kustomization(base) });
  expect(errors).toEqual([expect.stringContaining('{ objects: Secret/default/live-db, fields: [data.password] }')]);
  const patched = await renderShop({ ...files, ...kustomization({ ...base, patches: [{ patch: secret('fixed') }] }) });
  expect(patched).toMatchObject({ names: ['live-db'], errors: [] });
});
