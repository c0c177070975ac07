import { expect } from 'vitest';
import * as z from 'zod';
import { withClaim } from '../../../functions/store/claim.ts';
import { Codec, Damaged } from '../../../functions/store/codec.ts';
import { Collection } from '../../../functions/store/collection.ts';
import { stateCodec } from '../../../functions/store/stack-state.ts';
import { test } from '../../sandbox/fixtures.ts';
import { storeIn } from './support.ts';

const third = new Codec({
  schema: z.object({ names: z.array(z.string()), count: z.number() }),
  migrations: [({ list }) => ({ names: list.split(',') }), ({ names }) => ({ names, count: names.length })],
  remedy: 'Delete it.',
});

test.for([
  { version: 1, list: 'a,b' },
  { version: 2, names: ['a', 'b'] },
  { version: 3, names: ['a', 'b'], count: 2 },
])('a document of version $version goes through the rest of the chain', (stored) => {
  const { content, storedVersion } = third.read(JSON.stringify(stored), 'doc');
  expect(storedVersion).toBe(stored.version);
  expect(JSON.parse(third.write(content))).toEqual({ version: 3, names: ['a', 'b'], count: 2 });
});

test.for(['', '{"version":1,"li', 'null', '[]', '{}', '{"version":0}', '{"version":"1"}', '{"version":1}'])(
  'the text %j is damaged, and not empty',
  (text) => {
    for (const codec of [third, stateCodec]) {
      expect(() => codec.read(text, 'doc')).toThrow(Damaged);
    }
  },
);

test('a newer document is refused, and is not called damaged', () => {
  expect(() => third.read('{"version":4}', 'doc')).toThrow(/^doc: A newer Lockstep wrote this in format 4.*Upgrade/);
});

test("a newer CLI raises its own state's format, and never a service's", async ({ folder }) => {
  const { store, storage } = await storeIn(folder.path);
  const service = { name: 'The service', repository: 'example/shop' };
  await withClaim(store, 'managed', service, async () => {});
  await withClaim(store, 'local', { name: 'writer' }, async () => {});
  const managed = await folder.read('state/managed.json');

  const migrations = Array(stateCodec.version).fill((older) => older);
  const codec = new Codec({
    schema: z.looseObject({}).transform(({ version: _, ...rest }) => rest),
    migrations,
    remedy: '',
  });
  Object.assign(store, { states: new Collection({ ...storage, prefix: 'state/', codec }) });
  const versionAfter = async (stack, claimant) => {
    await withClaim(store, stack, claimant, async () => {});
    return JSON.parse(await folder.read(`state/${stack}.json`)).version;
  };

  expect(await store.states.read('managed')).toMatchObject({ repository: 'example/shop' });
  await expect(versionAfter('managed', { name: 'writer' })).rejects.toThrow('Upgrade the service first');
  expect(await folder.read('state/managed.json')).toBe(managed);
  expect(await versionAfter('local', { name: 'writer' })).toBe(codec.version);
  expect(await versionAfter('managed', service)).toBe(codec.version);
  expect(await versionAfter('managed', { name: 'writer' })).toBe(codec.version);
});
