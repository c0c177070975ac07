import { createHash } from 'node:crypto';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { folderBlobs } from '../../../functions/adapters/local/blobs.ts';
import { listen } from '../../sandbox/loopback.ts';
import { folderWith } from '../manifests/support.ts';
import { fetcherFor, repository } from './support.ts';

const at = ({ host }, path) => new URL(`http://${host}${path}`);

test('a host that is not allowed gets no request, not even by a redirect', async () => {
  const [allowed, other] = [await repository(), await repository()];
  allowed.routes.set('/away', at(other, '/file').href);
  other.routes.set('/file', Buffer.from('text'));
  const fetcher = await fetcherFor([allowed.host]);
  for (const url of [at(other, '/file'), at(allowed, '/away')]) {
    await expect(fetcher.download(url)).rejects.toThrow(`may not fetch from ${other.host}`);
  }
  expect(other.requests).toEqual([]);
  expect(String(await (await fetcherFor(['127.0.0.1:*'])).download(at(allowed, '/away')))).toBe('text');
});

test('plain http is for loopback only, and a pattern covers no other host', async () => {
  const fetcher = await fetcherFor(['*.sandbox.test']);
  const checking = (address) => () => fetcher.check(new URL(address));
  expect(checking('https://charts.sandbox.test/')).not.toThrow();
  expect(checking('http://charts.sandbox.test/')).toThrow('not https');
  expect(checking('https://charts.sandbox.test.other.test/')).toThrow('may not fetch');
  expect(checking('https://charts.sandbox.test:8443/')).toThrow('may not fetch');
});

test('an answer that is too large, never ends or goes in circles is an error without the query', async () => {
  const charts = await repository();
  charts.routes.set('/large', Buffer.alloc(2 ** 20 + 1)).set('/circle', '/circle');
  const stalling = await listen(createServer((_, response) => response.write('a')));
  onTestFinished(stalling.stop);
  const fetcher = await fetcherFor([charts.host], { mebibytes: 1 });
  await expect(fetcher.download(at(charts, '/large?token=hunter2'))).rejects.toThrow('/large is larger than 1 MiB');
  await expect(fetcher.download(at(charts, '/circle'))).rejects.toThrow('redirects more than 10 times');
  const hasty = await fetcherFor([stalling.host], { seconds: 0.1 });
  await expect(hasty.download(at(stalling, '/'))).rejects.toThrow('took more than 0.1 seconds');
});

test('a damaged entry of the cache is fetched again', async () => {
  const charts = await repository();
  charts.routes.set('/file', Buffer.from('text'));
  const digest = createHash('sha256').update('text').digest('hex');
  const cache = folderBlobs((await folderWith({ [`sources/${digest}`]: 'damaged' })).path);
  const fetcher = await fetcherFor([charts.host], { cache });
  for (const _ of [1, 2]) expect(String(await fetcher.byDigest(digest, at(charts, '/file')))).toBe('text');
  expect(charts.requests).toHaveLength(1);
});
