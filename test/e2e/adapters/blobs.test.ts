import { readdir, rename, writeFile } from 'node:fs/promises';
import { GetObjectTaggingCommand } from '@aws-sdk/client-s3';
import { describe, expect } from 'vitest';
import { s3Blobs } from '../../../functions/adapters/aws/blobs.ts';
import { folderBlobs } from '../../../functions/adapters/local/blobs.ts';
import { withFileLock } from '../../../functions/adapters/local/file-lock.ts';
import { MemoryBlobs } from '../../memory/blobs.ts';
import { refuse, reset, respond } from '../../sandbox/faults.ts';
import { run } from '../../sandbox/processes.ts';
import { test } from './fixtures.ts';

const inS3 = test.extend({ blobs: ({ aws }, use) => use(s3Blobs(aws.bucket)) });
const inFolder = test.extend({ blobs: ({ folder }, use) => use(folderBlobs(folder.file('state'))) });

describe.each([
  ['S3', inS3],
  ['a folder', inFolder],
  ['memory', test.extend({ blobs: ({ task: _ }, use) => use(new MemoryBlobs()) })],
])('blobs in %s', (where, test) => {
  test('give back what was put, until it is deleted', async ({ blobs }) => {
    const key = 'a/ü b+%2F.json';
    expect(await blobs.get(key)).toBeUndefined();
    for (const text of ['1 → 2\n', '']) {
      const tag = await blobs.put(key, text);
      expect(await blobs.get(key)).toEqual({ text, tag: tag ?? 'a tag' });
    }
    await blobs.delete(key);
    await blobs.delete(key);
    expect(await blobs.get(key)).toBeUndefined();
    expect(await blobs.put(key, 'again', { ifTag: null })).toBeDefined();
  });

  test('refuse a write whose condition fails', async ({ blobs }) => {
    const first = await blobs.put('k', 'one', { ifTag: null });
    expect(await blobs.put('k', 'two', { ifTag: null })).toBeUndefined();
    const tag = await blobs.put('k', 'three', { ifTag: first });
    expect(await blobs.put('k', 'four', { ifTag: first })).toBeUndefined();
    expect(await blobs.get('k')).toEqual({ text: 'three', tag });
  });

  // This MinIO ignores If-Match on a delete, which S3 documents.
  test.skipIf(where === 'S3')('keep a blob that has changed since it was read for a delete', async ({ blobs }) => {
    const [first, second] = [await blobs.put('k', 'one'), await blobs.put('k', 'two')];
    await blobs.delete('k', { ifTag: first });
    expect(await blobs.get('k')).toEqual({ text: 'two', tag: second });
  });

  test('delete a blob that is as it was read', async ({ blobs }) => {
    const ifTag = await blobs.put('k', 'one');
    for (const _attempt of ['first', 'repeated']) await blobs.delete('k', { ifTag });
    expect(await blobs.get('k')).toBeUndefined();
  });

  test('let one of many racing writers win', async ({ blobs }) => {
    let ifTag = null;
    for (let round = 0; round < 4; round++) {
      const texts = Array.from({ length: 8 }, (_, writer) => `${round} by ${writer}`);
      const tags = await Promise.all(texts.map((text) => blobs.put('k', text, { ifTag })));
      expect(tags.filter(Boolean)).toHaveLength(1);
      ifTag = tags.find(Boolean);
      expect(await blobs.get('k')).toEqual({ text: texts[tags.indexOf(ifTag)], tag: ifTag });
    }
  });

  test('list by any prefix, in order', async ({ blobs }) => {
    for (const key of ['b', 'a/y/z', 'a/x', 'a-b', 'a/gone']) await blobs.put(key, key);
    await blobs.delete('a/gone');
    expect(await blobs.list('')).toEqual(['a-b', 'a/x', 'a/y/z', 'b']);
    expect(await blobs.list('a')).toEqual(['a-b', 'a/x', 'a/y/z']);
    expect(await blobs.list('a/')).toEqual(['a/x', 'a/y/z']);
    expect(await blobs.list('c/d')).toEqual([]);
  });
});

describe('S3', () => {
  test('a blob that expires is tagged for the lifecycle rule', async ({ aws }) => {
    await s3Blobs(aws.bucket).put('old', 'text', { expires: true });
    const { TagSet } = await aws.s3.send(new GetObjectTaggingCommand({ Bucket: aws.bucket, Key: 'old' }));
    expect(TagSet).toEqual([{ Key: 'expires', Value: 'true' }]);
  });

  test('a refusal or a missing bucket never passes for a missing blob', async ({ aws, intercept }) => {
    await expect(s3Blobs('no-such-bucket').get('k')).rejects.toThrow(/s3:\/\/no-such-bucket\/k.*Check the name/);
    await expect(s3Blobs('no-such-bucket').put('k', '', { ifTag: null })).rejects.toThrow('NoSuchBucket');
    const proxy = await intercept('S3');
    proxy.rule = () => refuse(403);
    await expect(s3Blobs(aws.bucket).get('k')).rejects.toThrow('needs s3:GetObject and s3:ListBucket');
    proxy.rule = () => refuse(401);
    await expect(s3Blobs(aws.bucket).list('')).rejects.toThrow('AWS refused the credentials (ExpiredToken)');
  });

  // MinIO gives neither answer.
  test.for([
    [404, 'NoSuchKey'],
    [409, 'ConditionalRequestConflict'],
  ])('%i %s is a failed condition', async ([status, code], { aws, intercept }) => {
    (await intercept('S3')).rule = () => respond(status, `<Error><Code>${code}</Code></Error>`);
    expect(await s3Blobs(aws.bucket).put('k', 'text', { ifTag: '"tag"' })).toBeUndefined();
    await expect(s3Blobs(aws.bucket).put('k', 'text')).rejects.toThrow(code);
  });

  test('a write is tried again, and after a lost answer meets itself', async ({ aws, intercept }) => {
    const proxy = await intercept('S3');
    const blobs = s3Blobs(aws.bucket);
    for (const fault of [refuse(500), reset('after')]) proxy.once(() => true, fault);
    expect(await blobs.put('k', 'mine', { ifTag: null })).toBeUndefined();
    expect(proxy.calls.map((call) => call.status)).toEqual([undefined, 200, 412]);
    expect(await blobs.get('k')).toMatchObject({ text: 'mine' });
  });

  test('a list follows its pages', async ({ aws, intercept }) => {
    const blobs = s3Blobs(aws.bucket);
    await blobs.put('b', 'text');
    const firstPage = '<Contents><Key>a</Key></Contents><NextContinuationToken>YQ==</NextContinuationToken>';
    (await intercept('S3')).once(() => true, respond(200, `<ListBucketResult>${firstPage}</ListBucketResult>`));
    expect(await s3Blobs(aws.bucket).list('')).toEqual(['a', 'b']);
  });
});

describe('a folder', () => {
  const adapters = new URL('../../../functions/adapters/local', import.meta.url);
  const inAnotherProcess = (code) => run(process.execPath, ['--import=tsx', '--input-type=module'], { stdin: code });

  test('only a write that takes effect leaves anything behind', async ({ folder }) => {
    const blobs = folderBlobs(folder.file('state'));
    await Promise.all([blobs.get('a/b'), blobs.list('a/'), blobs.delete('a/b')]);
    expect(await readdir(folder.path)).toEqual([]);
    expect(await blobs.put('missing', 'text', { ifTag: 'tag' })).toBeUndefined();
    await blobs.put('k', 'text');
    expect(await readdir(folder.file('state'))).toEqual(['k']);
  });

  test.for(['../out', 'a/../../out', '/out', '..\\out', 'k~lock'])('%s is no key', async (key, { folder }) => {
    const blobs = folderBlobs(folder.file('state'));
    for (const call of [
      () => blobs.get(key),
      () => blobs.put(key, ''),
      () => blobs.delete(key),
      () => blobs.list(`${key}/`),
    ]) {
      await expect(call()).rejects.toThrow('cannot name a file');
    }
  });

  test('a file in its place is an error, not an empty store', async ({ folder }) => {
    await folder.write({ state: '' });
    await expect(folderBlobs(folder.file('state')).get('k')).rejects.toThrow('is a folder that you may write to');
  });

  test('processes that count together lose no step', async ({ folder }) => {
    const count = `
      import { folderBlobs } from '${adapters}/blobs.ts';
      const blobs = folderBlobs(${JSON.stringify(folder.path)});
      for (let steps = 0; steps < 100; ) {
        const blob = await blobs.get('count');
        if (await blobs.put('count', String(Number(blob?.text ?? 0) + 1), { ifTag: blob?.tag ?? null })) steps++;
      }`;
    await Promise.all([count, count, count].map(inAnotherProcess));
    expect(await folder.read('count')).toBe('300');
  });

  test('a writer that was killed blocks nobody for long', async ({ folder }) => {
    const dying = inAnotherProcess(`
      import { withFileLock } from '${adapters}/file-lock.ts';
      await withFileLock(${JSON.stringify(folder.file('k'))}, () => process.kill(process.pid, 'SIGKILL'));`);
    await expect(dying).rejects.toThrow();
    expect(await readdir(folder.path)).toEqual(['k~lock']);

    const blobs = folderBlobs(folder.path);
    expect(await blobs.list('')).toEqual([]);
    expect(await blobs.put('k', 'text', { ifTag: null })).toBeDefined();
  });

  test('a writer that froze cannot undo what happened meanwhile', async ({ folder }) => {
    const file = folder.file('k');
    const blobs = folderBlobs(folder.path);
    await blobs.put('k', 'start');
    let overtaking: Promise<unknown> | undefined;
    await withFileLock(file, async (lockFolder) => {
      await writeFile(`${lockFolder}/new`, `${await folder.read('k')}, frozen`);
      overtaking ??= blobs.put('k', 'overtaken');
      await overtaking;
      await rename(`${lockFolder}/new`, file);
    });
    expect(await folder.read('k')).toBe('overtaken, frozen');
  });
});
