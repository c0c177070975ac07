import { Readable } from 'node:stream';
import { gzipSync } from 'node:zlib';
import { expect, onTestFinished } from 'vitest';
import { GitReader } from '../../../functions/git/reader.ts';
import { startFaultProxy } from '../../sandbox/fault-proxy.ts';
import { appOn, test } from './fixtures.ts';
import { git } from './git.ts';

const text = async (checkout, path) => Buffer.from(await checkout.read(path)).toString();
const readAll = async (checkout, paths) =>
  Object.fromEntries(await Promise.all(paths.map(async (path) => [path, await text(checkout, path)])));
const manifests = (count, folder = 'apps') =>
  Object.fromEntries(Array.from({ length: count }, (_, i) => [`${folder}/${i}.yaml`, `name: ${folder} ${i}\n`]));

test("a commit has Git's entries and ids, also when GitHub cuts its tree short", async ({ github, hosted, repo }) => {
  const commit = await hosted.push({
    ...manifests(4, 'apps/shop'),
    ...manifests(4, 'apps/shop.old/é 日本'),
    'apps/link': { symlink: '../README.md' },
    'apps/target': '../README.md',
    'apps/vendor': { submodule: 'a'.repeat(40) },
  });
  for (github.limits.treeEntries of [100, 5]) {
    const checkout = await new GitReader({ ...repo }).at(commit);
    expect(await checkout.children('apps')).toEqual([
      { path: 'apps/link', type: 'link' },
      { path: 'apps/shop', type: 'folder' },
      { path: 'apps/shop.old', type: 'folder' },
      { path: 'apps/target', type: 'file', size: 12 },
      { path: 'apps/vendor', type: 'submodule' },
    ]);
    for (const path of ['', 'apps', 'apps/shop.old/é 日本', 'README.md']) {
      expect(checkout.idOf(path)).toBe(git(hosted, ['rev-parse', `${commit}:${path}`]));
    }
    expect(checkout.idOf('apps/link')).not.toBe(checkout.idOf('apps/target'));
    expect(await text(checkout, 'apps/link')).toBe('../README.md');
    expect(checkout.idOf('apps/sho')).toBeUndefined();
  }
});

test('a worker keeps what it has read, so a later job fetches only what is new', async ({ hosted, repo, count }) => {
  const read = async (commit, paths) => readAll(await new GitReader(repo).at(commit), paths);
  const first = await hosted.push(manifests(50));
  for (const _ of [1, 2]) expect(await read(first, Object.keys(manifests(50)))).toEqual(manifests(50));
  expect(await read(await hosted.push({ other: '1' }), ['apps/0.yaml', 'other'])).toMatchObject({ other: '1' });
  expect([count('/git/trees/'), count('/git/blobs/'), count('/tarball/')]).toEqual([2, 1, 1]);

  // Each stack of a wide merge has a job of its own, which reads one new file.
  const wide = await hosted.push(manifests(50, 'more'));
  for (const path of Object.keys(manifests(50, 'more'))) await read(wide, [path]);
  expect([count('/git/trees/'), count('/git/blobs/'), count('/tarball/')]).toEqual([3, 1 + 4, 2]);
});

test('of a large repository, a few files cost a call each', async ({ hosted, repo, count }) => {
  const checkout = await new GitReader(repo).at(await hosted.push({ ...manifests(50), video: Buffer.alloc(2 ** 23) }));
  expect(await readAll(checkout, Object.keys(manifests(3)))).toEqual(manifests(3));
  expect([count('/git/blobs/'), count('/tarball/')]).toEqual([3, 0]);
});

test('many files come in one tarball, but for those that it drops or rewrites', async ({ hosted, repo, count }) => {
  const files = {
    ...manifests(900),
    [`${'long/'.repeat(60)}é 日本.yaml`]: 'name: long\n',
    'large.yaml': 'key: value\n'.repeat(500_000),
    'empty.yaml': '',
    '.gitattributes': 'dropped.yaml export-ignore\nfilled.yaml export-subst\ncrlf.yaml eol=crlf\n',
    'dropped.yaml': 'name: dropped\n',
    // As long as the id that replaces it, so that only its content gives the change away.
    'filled.yaml': `$Format:%H${'%x41'.repeat(9)}%n%n$\n`,
    'crlf.yaml': 'name: crlf\n',
  };
  const source = new GitReader(repo);
  expect(await readAll(await source.at(await hosted.push(files)), Object.keys(files))).toEqual(files);
  const later = await source.at(await hosted.push({ 'new.yaml': 'name: new\n' }));
  await readAll(later, ['README.md', 'new.yaml']);
  expect([count('/git/blobs/'), count('/tarball/')]).toEqual([3 + 1, 1]);
});

test('without the tarball, the files cost a call each', async ({ github, hosted, repo, count }) => {
  github.failNext({ match: '/tarball/', status: 404 });
  const checkout = await new GitReader(repo).at(await hosted.push(manifests(30)));
  expect(await readAll(checkout, Object.keys(manifests(30)))).toEqual(manifests(30));
  expect([count('/git/blobs/'), count('/tarball/')]).toEqual([30, 1]);
});

test('what cannot be read is refused by name', async ({ hosted, repo, count }) => {
  const commit = await hosted.push({
    'lfs.yaml': `version https://git-lfs.github.com/spec/v1\noid sha256:${'a'.repeat(64)}\nsize 12\n`,
    'huge.yaml': Buffer.alloc(32 * 2 ** 20 + 1),
    vendor: { submodule: 'a'.repeat(40) },
  });
  const checkout = await new GitReader(repo).at(commit);
  await expect(checkout.read('huge.yaml')).rejects.toThrow(/^huge.yaml: .*32 MiB/);
  await expect(checkout.read('vendor')).rejects.toThrow(/^vendor: Submodules/);
  await expect(checkout.read('absent.yaml')).rejects.toThrow(/^absent.yaml: .*no such file/);
  expect(count('/git/blobs/')).toBe(0);
  await expect(checkout.read('lfs.yaml')).rejects.toThrow(/^lfs.yaml: .*Git LFS/);
});

test('a tarball that would be too large is refused before it is fetched', async ({ hosted, repo, count }) => {
  const blob = git(hosted, ['hash-object', '-w', '--stdin'], Buffer.alloc(2 ** 24));
  const folder = git(hosted, ['rev-parse', `${await hosted.push(manifests(30))}:apps`]);
  const copies = Array.from({ length: 129 }, (_, i) => `100644 blob ${blob}\t${i}.bin\n`);
  const tree = git(hosted, ['mktree'], `${copies.join('')}040000 tree ${folder}\tapps\n`);
  const checkout = await new GitReader(repo).at(git(hosted, ['commit-tree', tree]));
  const reads = await Promise.allSettled(Object.keys(manifests(30)).map((path) => checkout.read(path)));
  expect(reads.at(-1).reason.message).toContain('2 GiB');
  expect(count('/tarball/')).toBe(0);
});

test('a path that leads out of the repository is refused', async ({ hosted, repo }) => {
  const tree = git(hosted, ['mktree'], `040000 tree ${hosted.commit(hosted.tip()).tree}\t..\n`);
  await expect(new GitReader(repo).at(git(hosted, ['commit-tree', tree]))).rejects.toThrow(/^\.\.: .*inside/);
});

test('a tarball that breaks off is fetched again', async ({ github, hosted }) => {
  const proxy = await startFaultProxy({ service: 'github', target: github.apiUrl });
  onTestFinished(() => proxy.stop());
  const isTarball = ({ path }) => path.includes('/tarball/');
  const half = (bytes) => bytes.subarray(0, bytes.length / 2);
  const commit = await hosted.push(manifests(100));
  const tarball = gzipSync(git(hosted, ['archive', '--prefix=top/', commit]));
  proxy.once(isTarball, ({ reply }) => reply(Object.assign(Readable.from([half(tarball)]), { statusCode: 200 })));

  const repo = await appOn(github, { apiUrl: proxy.url }).repository(hosted.fullName);
  expect(await readAll(await new GitReader(repo).at(commit), Object.keys(manifests(100)))).toEqual(manifests(100));
  expect(proxy.calls.filter(isTarball)).toHaveLength(2);
});
