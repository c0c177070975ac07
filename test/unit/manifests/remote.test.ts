import { createHash } from 'node:crypto';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { remoteRepositories } from '../../../functions/adapters/github/remotes.ts';
import { folderBlobs } from '../../../functions/adapters/local/blobs.ts';
import { folderCheckout } from '../../../functions/manifests/folder-checkout.ts';
import { readHealthScripts } from '../../../functions/manifests/health-scripts.ts';
import { parseAddress } from '../../../functions/manifests/remote/address.ts';
import { Fetcher } from '../../../functions/manifests/remote/fetcher.ts';
import { startChartRepository } from '../../sandbox/charts.ts';
import { startGitHub } from '../../sandbox/github/index.ts';
import { configMap, folderWith, render } from './support.ts';

const [github, site] = await Promise.all([startGitHub(), startChartRepository()]);
let pinned: string;
let tip: string;

const listing = (...resources) => `resources: ${JSON.stringify(resources)}`;

beforeAll(async () => {
  site.routes
    .set('/v1/release.yaml', '/assets/1')
    .set('/assets/1', Buffer.from(configMap('released')))
    .set('/v1/note.txt', Buffer.from('hello'))
    .set('/v1/empty.yaml', Buffer.from('\n'))
    .set('/v1/plugin.yaml', Buffer.from('apiVersion: builtin\nkind: ConfigMapGenerator\nfiles: [local.txt]'));
  const common = await github.createRepository(
    'example/common',
    { 'kustomization.yaml': listing('a.yaml'), 'a.yaml': configMap('common') },
    { isUpstream: true },
  );
  const library = await github.createRepository(
    'example/library',
    {
      '.gitattributes': 'deploy/dropped.yaml export-ignore\n',
      'deploy/kustomization.yaml': listing(
        'dropped.yaml',
        '../web.yaml',
        `github.com/example/common?ref=${common.tip()}`,
      ),
      'deploy/dropped.yaml': configMap('dropped'),
      'web.yaml': configMap('web'),
      'health/example.com/Kiln/health.lua': 'return { status = "Healthy" }',
      'unsound/example.com/Kiln/health.lua': '\nreturn {',
      'broken/kustomization.yaml': listing('a.yaml'),
      'broken/a.yaml': `${configMap('a')}data: "open\n`,
      'climbs/kustomization.yaml': listing('../../shop/local.txt'),
      'links/kustomization.yaml': listing('a.yaml'),
      'links/a.yaml': { symlink: '../../shop/local.txt' },
      'loops/kustomization.yaml': listing('github.com/example/library/loops?ref=v1'),
    },
    { isUpstream: true },
  );
  pinned = library.tip();
  for (const name of ['v1', 'chart/v1', 'latest']) library.tag(name);
  tip = await library.push({ 'web.yaml': configMap('newer') });
  const files = { 'kustomization.yaml': listing('a.yaml'), 'a.yaml': configMap('internal') };
  (await github.createRepository('example/internal', files, { isPrivate: true })).tag('v1');
});
afterAll(() => Promise.all([github.stop(), site.stop()]));

/** The stand-in answers for github.com, unless `webUrl` names it. Only loopback may be asked. */
async function toolsWith({ cache, webUrl = 'https://github.com', ...access } = {}) {
  const fetcher = new Fetcher({ hosts: ['127.0.0.1:*'], cache: cache ?? (await newCache()) });
  const repositories = remoteRepositories(fetcher, {
    apiUrl: github.apiUrl,
    webUrl,
    authorization: async () => `Bearer ${github.tokenOf('reader')}`,
    mayReadPrivate: () => false,
    advice: 'list it',
    ...access,
  });
  return { fetcher, repositories };
}

async function renderWith(kustomization, options?) {
  const files = {
    'shop/kustomization.yaml': `namePrefix: shop-\n${kustomization.replaceAll('SITE', `http://${site.host}`)}`,
    'shop/local.txt': configMap('local'),
  };
  return render(files, { path: 'shop', ...(await toolsWith(options)) });
}
const newCache = async () => folderBlobs((await folderWith({})).path);
const isGitHub = (host) => host === 'github.com';

test.each([
  'https://github.com/example/library/deploy/base?ref=v1',
  'https://github.com/example/library//deploy/base?timeout=90&ref=v1',
  'git::https://www.github.com/example/library.git/deploy/base?version=v1',
  'github.com/example/library.git//deploy/base?version=v0&ref=v1',
  'github.com:example/library/deploy/base?ref=v1',
  'git@github.com:example/library.git/deploy/base?ref=v1',
  'ssh://git@github.com:22/example/library//deploy/base?ref=v1',
  'ssh://git@github.com:example/library//deploy/base?ref=v1',
])('%s is a base', (written) => {
  const expected = { type: 'base', host: 'github.com', repository: 'example/library', path: 'deploy/base', ref: 'v1' };
  expect(parseAddress(written, isGitHub)).toMatchObject(expected);
});

test("a release's asset is a file", () => {
  const written = 'https://github.com/example/library/releases/download/v1/all.yaml';
  expect(parseAddress(written, isGitHub)).toEqual({ type: 'file', url: new URL(written) });
});

test('a base is read at its tag, whole and with what it names, and then comes from the cache', async () => {
  const cache = await newCache();
  const kustomization = listing('git@github.com:example/library//deploy?ref=v1');
  const { names, errors, warnings, manifests } = await renderWith(kustomization, { cache });
  expect({ names, errors }).toEqual({ names: ['shop-common', 'shop-dropped', 'shop-web'], errors: [] });
  expect(warnings).toEqual([
    expect.stringMatching(/^Fetched github.com.example.common@\w{40}\.$/),
    `Fetched github.com/example/library@v1: commit ${pinned}.`,
  ]);
  expect(manifests[0].placeOf(['metadata'])).toEqual({ file: 'shop/kustomization.yaml', line: 2 });

  const before = github.calls.length;
  expect((await renderWith(kustomization, { cache })).names).toEqual(names);
  expect(github.calls.slice(before).filter(({ line }) => /trees|blobs|tarball/.test(line))).toEqual([]);
});

test('files are fetched for any field, and only GitHub gets the token', async () => {
  const resources = listing('SITE/v1/release.yaml', `${github.webUrl}/example/library/raw/chart/v1/web.yaml`);
  const kustomization = `${resources}\nconfigMapGenerator: [{name: a, files: ["SITE/v1/note.txt"]}]`;
  const { names, objects, errors, warnings } = await renderWith(kustomization, { webUrl: github.webUrl });
  expect(errors).toEqual([]);
  expect(names.slice(1)).toEqual(['shop-released', 'shop-web']);
  expect(objects[0].data).toEqual({ 'note.txt': 'hello' });
  expect(warnings.join()).toContain(`note.txt: SHA-256 ${createHash('sha256').update('hello').digest('hex')}`);
  expect(site.requests.filter(({ authorization }) => authorization)).toEqual([]);
});

test('a public repository whose organization has an IP allow list is read without the token', async () => {
  const files = { 'kustomization.yaml': listing('a.yaml'), 'a.yaml': configMap('guarded') };
  (await github.createRepository('example/guarded', files, { isUpstream: true, hasIpAllowList: true })).tag('v1');
  expect((await renderWith(listing('github.com/example/guarded?ref=v1'))).names).toEqual(['shop-guarded']);
  expect(github.calls.filter(({ status }) => status === 403)).toHaveLength(1);
});

test('a private repository is read only if that is allowed, and none of it is stored', async () => {
  const cache = await newCache();
  const base = listing('github.com/example/internal?ref=v1');
  expect((await renderWith(base)).errors).toEqual([expect.stringMatching(/is private or does not exist.*list it/)]);
  for (const each of [base, listing('https://raw.githubusercontent.com/example/internal/v1/a.yaml')]) {
    expect((await renderWith(each, { cache, mayReadPrivate: () => true })).names).toEqual(['shop-internal']);
  }
  expect(await cache.list('')).toEqual([]);
});

test.each([
  ['github.com/example/library/deploy', 'write github.com/example/library/deploy?ref=TIP'],
  ['github.com/example/library/deploy?ref=main', 'branch main names could change'],
  ['github.com/example/library?ref=latest', 'write github.com/example/library?ref=PINNED'],
  ['https://raw.githubusercontent.com/example/library/main/web.yaml', '/example/library/TIP/web.yaml'],
  ['https://raw.githubusercontent.com/example/library/refs/heads/main/web.yaml', '/example/library/TIP/web.yaml'],
  ['https://raw.githubusercontent.com/example/library/v1/../main/web.yaml', '/example/library/TIP/web.yaml'],
  ['https://github.com/example/library/releases/latest/download/a.yaml', 'library/releases/download/TAG/a.yaml'],
  ['SITE/latest/release.yaml', '/VERSION/release.yaml'],
  ['github.com/example/library?ref=v9', 'example/library has no tag or commit "v9"'],
  ['github.com/example/library/gone?ref=v1', 'github.com/example/library@v1/gone does not exist'],
  ['github.com/example/library/broken?ref=v1', 'In github.com/example/library@v1/broken/a.yaml:5: A quote'],
  ['github.com/example/library/climbs?ref=v1', 'climbs/kustomization.yaml:1: This path leads out'],
  ['github.com/example/library/links?ref=v1', 'links/a.yaml: This symbolic link leads out'],
  ['github.com/example/library/loops?ref=v1', 'Break the cycle'],
  ['github.com/example/library//../shop?ref=v1', 'leads out of its repository'],
  ['https://hunter2@github.com/example/library?ref=v1', 'holds a user or a password'],
  ['git@example.invalid:team/repo', 'fetches those only from GitHub'],
  ['file:///srv/repo', 'fetches only bases on GitHub and https files'],
  ['SITE/v1/gone.yaml?token=hunter2', 'answered with status 404'],
  ['SITE/v1/empty.yaml', 'is empty'],
])('%s is refused', async (address, cause) => {
  const { errors, names } = await renderWith(listing(address));
  const expected = cause.replace('TIP', tip).replace('PINNED', pinned);
  expect({ errors, names }).toEqual({ errors: [expect.stringContaining(expected)], names: [] });
  expect(errors[0]).toMatch(/^shop.kustomization.yaml:2: (?!.*hunter2)/);
});

test('a remote plugin cannot read a local file', async () => {
  const { errors } = await renderWith('generators: ["SITE/v1/plugin.yaml"]');
  expect(errors).toEqual([expect.stringMatching(/:2: In .*plugin.yaml:3: A remote plugin may not name a file/)]);
});

test('health scripts are pinned like a remote base, and blamed on the line that names them', async () => {
  async function read(address) {
    const folder = await folderWith({ 'lockstep.yaml': `stacks: []\nhealthScripts: ${address}` });
    const objects = [{ apiVersion: 'example.com/v1', kind: 'Kiln', metadata: { name: 'one' } }];
    return readHealthScripts(folderCheckout(folder.path), { written: address, objects }, await toolsWith());
  }
  expect((await read('github.com/example/library/health?ref=v1')).get('Kiln.example.com').file).toBe(
    'github.com/example/library@v1/health/example.com/Kiln/health.lua',
  );
  await expect(read('github.com/example/library/health?ref=main')).rejects.toThrow(/^lockstep.yaml:2: .*Pin it/);
  await expect(read('https://github.com/example/library/unsound?ref=v1')).rejects.toThrow(
    /^lockstep.yaml:2: In github.com.*health.lua:2: This is not valid Lua/,
  );
});
