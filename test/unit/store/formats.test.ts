import { readFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { expect } from 'vitest';
import { Collection } from '../../../functions/store/collection.ts';
import { jobCodec, messageFor } from '../../../functions/store/job.ts';
import { test } from '../../sandbox/fixtures.ts';
import { storeIn } from './support.ts';

// These files are what users have stored, so they never change. A new version gets a folder of its own.
const fixtures = fileURLToPath(new URL('../../fixtures/formats/v1/', import.meta.url));
const { store } = await storeIn(fixtures);
const collections = Object.keys(store).filter((name) => store[name] instanceof Collection);
const jsonIn = async (file) => JSON.parse(await readFile(file, 'utf8'));

/** The documents and optional fields that version 1 has gained. An older Lockstep ignores them. */
const { store: additions } = await storeIn(`${fixtures}../v1-additions`);

// A field that no longer parses may be dropped in silence, so each document is written again and compared.
test.for(collections)('version 1 of %s opens whole, and is written as it was', async (collection, { folder }) => {
  const copy = (await storeIn(folder.path)).store[collection];
  const checked = [];
  for (const original of [store[collection], additions[collection]]) {
    for (const name of await original.names()) {
      await copy.write(name, await original.read(name));
      expect(await jsonIn(copy.locate(name))).toEqual(await jsonIn(original.locate(name)));
      checked.push(name);
    }
  }
  expect(checked, 'its fixtures').not.toEqual([]);
});

test.for([
  ['branch', 'branch/branch.json'],
  ['inputPaths', 'branch/footprints.json'],
  ['resync', 'sweep/pulls.json'],
])('version 1 of %s opens whole, and is written as it was', async ([document, file], { folder }) => {
  await (await storeIn(folder.path)).store[document].write(await store[document].read());
  expect(await jsonIn(folder.file(file))).toEqual(await jsonIn(fixtures + file));
});

test.for([
  ['branch', 'branch/branch.json'],
  ['dashboard', 'dashboard/dashboard.json'],
  ['resync', 'sweep/pulls.json'],
])('what version 1 of %s has gained opens whole, and is written as it was', async ([document, file], { folder }) => {
  await (await storeIn(folder.path)).store[document].write(await additions[document].read());
  expect(await jsonIn(folder.file(file))).toEqual(await jsonIn(`${fixtures}../v1-additions/${file}`));
});

test('version 1 of a job opens whole, and is written as it was', async () => {
  const job = await jsonIn(`${fixtures}job.json`);
  const gained = await jsonIn(`${fixtures}../v1-additions/jobs.json`);
  for (const stored of [job, ...gained, { ...job, subject: { kind: 'batch', serial: 7 } }]) {
    const { content } = jobCodec.read(JSON.stringify(stored), 'job');
    expect(JSON.parse(messageFor(content, 'id').body)).toEqual(stored);
  }
});

test('version 1 of a schedule entry is found under its key', async () => {
  const key = { stack: 'shop', kind: 'stack' };
  expect(await store.schedule.list(key)).toMatchObject([
    { key, at: 1_768_471_260_000, since: 1_768_471_200_000, failures: 2 },
  ]);
});

test('a damaged field is named as it is stored', async ({ folder }) => {
  const stored = await jsonIn(`${fixtures}branch/branch.json`);
  stored.batches[0].serial = 'one';
  await folder.write({ 'branch/branch.json': JSON.stringify(stored) });
  await expect((await storeIn(folder.path)).store.branch.read()).rejects.toThrow(
    'batches[0].serial is missing or wrong',
  );
});
