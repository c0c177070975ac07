import { createServer } from 'node:http';
import { expect, onTestFinished, test, vi } from 'vitest';
import { ecrAuthorization } from '../../../functions/adapters/aws/ecr.ts';
import { inFolder, packaged } from '../../sandbox/charts.ts';
import { listen } from '../../sandbox/loopback.ts';
import { configMap, link } from '../manifests/support.ts';
import { echo, fetcherFor, renderShop, repository, shopChart, useHelm, valuesOf, versions } from './support.ts';

useHelm();

const pinned = (address, version = '1.0.0', name = 'web') =>
  `helm:\n  chart: ${name}\n  repository: ${address}\n  version: "${version}"`;

test('values come from the chart, then from each file, then from lockstep.yaml, with their types', async () => {
  const files = {
    ...inFolder(
      'charts/web',
      echo('web', {}, { 'values.yaml': 'a: chart\nb: chart\nc: chart\nd: chart\ngone: chart' }),
    ),
    'shop/one,two.yaml': 'b: first\nc: first\nd: first',
    'common.yaml': 'c: second\nd: second',
  };
  const entry = `helm:
  chart: ../charts/web
  release: front
  valuesFiles: ['one,two.yaml', ../common.yaml]
  values: { d: 3, quoted: "3", flag: true, gone: null }`;
  const { objects, names, errors } = await renderShop(files, { entry });
  expect({ names, errors }).toEqual({ names: ['front-web'], errors: [] });
  expect(valuesOf(objects[0])).toEqual({ a: 'chart', b: 'first', c: 'second', d: 3, quoted: '3', flag: true });
});

test.for(['url', 'oci'])('a pinned chart is fetched by %s once, and then comes from the cache', async (kind) => {
  const charts = await repository();
  const { file, blob } = await charts.publish(echo('web', { version: '1.0.0+build' }));
  await charts.publish(echo('web', { version: '2.0.0' }));
  const options = { entry: pinned(charts[kind], '1.0.0+build'), fetcher: await fetcherFor([charts.host]) };
  for (const _ of [1, 2]) {
    const rendering = await renderShop({ 'shop/values.yaml': 'a: 1' }, options);
    expect(versions(rendering)).toEqual({ 'shop-web': '1.0.0+build' });
    expect(valuesOf(rendering.objects[0])).toEqual({ a: 1 });
  }
  expect(charts.requests.filter(({ path }) => [file, blob].includes(path))).toHaveLength(1);
});

test('an index may point into a registry, if that host is allowed too', async () => {
  const [charts, registry] = [await repository(), await repository()];
  await registry.publish(echo('web', { version: '1.0.0' }));
  const entries = { web: [{ version: '1.0.0', urls: [`${registry.oci}/web:1.0.0`] }] };
  charts.routes.set('/charts/index.yaml', Buffer.from(JSON.stringify({ entries })));
  const render = (...hosts) => renderShop({}, { entry: pinned(charts.url), hosts });

  expect(JSON.stringify((await render(charts.host)).errors)).toContain(registry.host);
  expect(registry.requests).toEqual([]);
  expect(versions(await render(charts.host, registry.host))).toEqual({ 'shop-web': '1.0.0' });
});

test("a private registry gets ECR's token, and the host that it redirects to does not", async () => {
  const ecr = await listen(
    createServer((_, response) => response.end('{"authorizationData":[{"authorizationToken":"QVdTOng="}]}')),
  );
  onTestFinished(ecr.stop);
  vi.stubEnv('AWS_ENDPOINT_URL', `http://${ecr.host}`);
  const [registry, bucket] = [await repository({ login: 'Basic QVdTOng=' }), await repository()];
  const { archive, blob } = await registry.publish(echo('web'));
  registry.routes.set(blob, `http://${bucket.host}/layer?signature=hunter2`);
  bucket.routes.set('/layer', archive);
  const [entry, hosts] = [pinned(registry.oci), [registry.host, bucket.host]];

  const find = async () => ({ authorization: await ecrAuthorization('eu-west-1') });
  const fetcher = await fetcherFor(hosts, { logins: { find, remedy: () => '' } });
  expect((await renderShop({}, { entry, fetcher })).names).toEqual(['shop-web']);
  expect(bucket.requests).toEqual([{ path: '/layer' }]);
  expect((await renderShop({}, { entry, hosts })).errors).toEqual([expect.stringContaining('the chart is private')]);
});

test('what cannot be fetched as asked is an error at its line', async () => {
  const charts = await repository();
  await charts.publish(echo('web'));
  charts.routes.set((await charts.publish(echo('swapped'))).file, await packaged(echo('other')));
  await charts.publish(echo('climber', {}, { '../../a.yaml': '' }));
  await charts.publish(echo('tangled', {}, { templates: '' }));
  const cases = [
    [pinned(charts.url, '1.0.0', 'tangled'), /a path that no file can have/],
    [pinned(charts.url, '^1.0.0'), /version range "\^1.0.0"/],
    [pinned(charts.oci, '1.0'), /version range/],
    [pinned(charts.url, '3.0.0'), /does not list this version. It has 1.0.0/],
    [pinned(charts.url, '1.0.0', 'nothing'), /does not list this chart/],
    [pinned(charts.oci, '3.0.0'), /status 404/],
    [pinned(charts.url, '1.0.0', 'swapped'), /does not have the digest/],
    [pinned(charts.url, '1.0.0', 'climber'), /outside its folder/],
    [pinned(charts.url.replace('//', '//user:hunter2@')), /holds a user or a password/],
    [pinned('stable'), /starts with https/],
  ];
  for (const [entry, cause] of cases) {
    const { errors } = await renderShop({}, { entry, hosts: [charts.host] });
    expect(errors).toEqual([expect.stringMatching(cause)]);
    expect(errors[0]).toMatch(/^lockstep.yaml:8: /);
    expect(errors[0]).not.toContain('hunter2');
  }
});

test('dependencies are vendored, linked, or fetched at the version that Chart.yaml or Chart.lock pins', async () => {
  const charts = await repository();
  for (const version of ['1.1.0', '1.2.0']) await charts.publish(echo('ranged', { version }));
  await charts.publish(echo('exact', { version: '2.0.0' }, { 'charts/inner.tgz': await packaged(echo('inner')) }));
  const dependencies = [
    { name: 'ranged', version: '>=1.0.0, <2.0.0', repository: charts.url },
    { name: 'exact', version: '2.0.0', repository: charts.oci },
    { name: 'packed', version: '1.x', repository: charts.url },
    ...['left', 'right', 'off'].map((alias) => ({
      name: 'linked',
      alias,
      version: '1.0.0',
      repository: 'file://../linked',
      condition: `${alias}.enabled`,
    })),
  ];
  const files = {
    ...shopChart(
      {
        'values.yaml': '"off": { enabled: false }',
        'Chart.lock': JSON.stringify({ dependencies: [{ ...dependencies[0], version: '1.1.0' }] }),
        'charts/exact-1.0.0.tgz': await packaged(echo('exact')),
        'charts/packed-1.0.0.tgz': await packaged(echo('packed')),
        ...inFolder('charts/unlisted', echo('unlisted')),
      },
      { dependencies },
    ),
    ...inFolder('linked', echo('linked')),
  };
  const rendering = await renderShop(files, { hosts: [charts.host] });
  expect(rendering.errors).toEqual([]);
  const atFirstVersion = ['inner', 'packed', 'left', 'right', 'unlisted'].map((name) => [`shop-${name}`, '1.0.0']);
  expect(versions(rendering)).toEqual({
    'shop-ranged': '1.1.0',
    'shop-exact': '2.0.0',
    ...Object.fromEntries(atFirstVersion),
  });
  const placeOf = (name) => rendering.manifests[rendering.names.indexOf(name)].placeOf(['data', 'version']);
  expect(placeOf('shop-left')).toEqual({ file: 'linked/templates/echo.yaml', line: 6 });
  expect(placeOf('shop-packed')).toEqual({ file: 'shop/charts/packed-1.0.0.tgz' });
  expect(placeOf('shop-inner')).toEqual({ file: 'shop/Chart.yaml', line: 11 });

  const { 'shop/Chart.lock': _, ...unlocked } = files;
  const { errors } = await renderShop(unlocked, { hosts: [charts.host] });
  expect(errors).toEqual([expect.stringMatching(/^shop.Chart.yaml:6: .*no Chart.lock pins/)]);
});

test('.helmignore holds for the files of the chart, and not for those of a packaged one', async () => {
  const { names, errors } = await renderShop(
    shopChart({
      '.helmignore': '# drafts\necho.*\ntemplates/dr[a-c]ft?/\n',
      'templates/echo.yaml': configMap('ignored'),
      'templates/drafts/a.yaml': configMap('draft'),
      'templates/kept.yaml': configMap('kept'),
      'charts/web.tgz': await packaged(echo('web')),
    }),
  );
  expect({ names: names.sort(), errors }).toEqual({ names: ['kept', 'shop-web'], errors: [] });
});

const dependingOn = (repository, version = '1.0.0') =>
  shopChart({}, { dependencies: [{ name: 'web', version, repository }] });

test.for([
  [dependingOn('file://../../web'), '', /^shop.Chart.yaml:6: .*leads out/],
  [dependingOn('file://.'), '', /depends on itself/],
  [dependingOn(''), '', /has no repository/],
  [{ ...dependingOn('file://../web', '2.0.0'), ...inFolder('web', echo('web')) }, '', /asks for web 2.0.0/],
  [shopChart({ 'files/out': link('../../../elsewhere') }), '', /^shop.files.out: .*leads out/],
  [shopChart({ 'charts/web.tgz': 'text' }), '', /^shop.charts.web.tgz: .*not a gzipped tar/],
  [{ 'shop/Chart.yaml': 'name: shop' }, '', /^shop.Chart.yaml:1: version: this key is required/],
  [{}, 'helm: { release: web }', /^lockstep.yaml:5: shop\/ has no Chart.yaml/],
  [shopChart({}), 'helm: { release: My_Shop }', /cannot name a release/],
  [shopChart({}), 'helm: { valuesFiles: [none.yaml] }', /^lockstep.yaml:5: There is no values file shop.none.yaml/],
  [shopChart({}), 'helm: { version: 1.0.0 }', /Add repository/],
])('a chart that cannot be put together is refused: %#', async ([files, entry, cause]) => {
  expect((await renderShop(files, { entry })).errors).toEqual([expect.stringMatching(cause)]);
});
