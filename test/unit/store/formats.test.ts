import { readFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { Shelf } from '../../../functions/store/collection.ts';
import { jobFormat } from '../../../functions/store/job.ts';
import { storeIn } from './support.ts';

// These files are what users have stored, so they never change. A new version gets a folder of its own.
const folder = fileURLToPath(new URL('../../fixtures/formats/v1/', import.meta.url));
const { store } = await storeIn(folder);
const shelves = Object.entries(store).filter(([, part]) => part instanceof Shelf);

/** A field that no longer parses may be dropped in silence, so opening without an error proves too little. */
async function expectWhole(file: string, content: object) {
  expect({ version: 1, ...content }).toEqual(JSON.parse(await readFile(file, 'utf8')));
}

test.for(shelves)('version 1 of %s opens whole', async ([, shelf]) => {
  const names = await shelf.names();
  expect(names, 'its fixtures').not.toEqual([]);
  for (const name of names) await expectWhole(shelf.locate(name), await shelf.read(name));
});

test("version 1 of the branch, its footprints, the sweep's notes and a job opens whole", async () => {
  await expectWhole(`${folder}branch/branch.json`, await store.branch.read());
  await expectWhole(`${folder}branch/footprints.json`, await store.footprints.read());
  await expectWhole(`${folder}sweep/pulls.json`, await store.sweep.read());
  await expectWhole(`${folder}job.json`, jobFormat.read(await readFile(`${folder}job.json`, 'utf8'), 'job').content);
});

test('version 1 of a marker is found under its subject', async () => {
  const subject = { stack: 'shop', kind: 'stack' };
  expect(await store.agenda.list(subject)).toMatchObject([
    { subject, at: 1_768_471_260_000, since: 1_768_471_200_000, failures: 2 },
  ]);
});
