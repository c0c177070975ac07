import { GetItemCommand } from '@aws-sdk/client-dynamodb';
import { describe, expect } from 'vitest';
import { dynamoLeases } from '../../../functions/adapters/aws/leases.ts';
import { folderBlobs } from '../../../functions/adapters/local/blobs.ts';
import { blobLeases } from '../../../functions/adapters/local/leases.ts';
import { MemoryBlobs } from '../../memory/blobs.ts';
import { hang, refuse, reset } from '../../sandbox/faults.ts';
import { test } from './fixtures.ts';

const key = 'repositories/1/shop';
const by = (holderId, expiresAt = 1000) => ({ holderId, holderName: `run ${holderId}`, expiresAt });

describe.each([
  ['DynamoDB', test.extend({ leases: ({ aws }, use) => use(dynamoLeases(aws.table)) })],
  ['a folder', test.extend({ leases: ({ folder }, use) => use(blobLeases(folderBlobs(folder.path))) })],
  ['memory', test.extend({ leases: ({ task: _ }, use) => use(blobLeases(new MemoryBlobs())) })],
])('a lease in %s', (_, test) => {
  test("is its holder's alone until it has expired", async ({ leases }) => {
    expect(await leases.read(key)).toBeUndefined();
    expect(await leases.take(key, by('a'), 0)).toBe(true);
    expect(await leases.take(key, by('a'), 0)).toBe(true);
    expect(await leases.take(`${key}-other`, by('b'), 0)).toBe(true);
    expect(await leases.take(key, by('b'), 1000)).toBe(false);
    expect(await leases.read(key)).toEqual(by('a'));
    expect(await leases.take(key, by('b', 2000), 1001)).toBe(true);
    expect(await leases.read(key)).toEqual(by('b', 2000));
  });

  test('is renewed and released only by its holder', async ({ leases }) => {
    await leases.take(key, by('a'), 0);
    expect(await leases.renew(key, by('a', 2000))).toBe(true);
    expect(await leases.renew(key, by('b', 3000))).toBe(false);
    await leases.release(key, 'b');
    expect(await leases.read(key)).toEqual(by('a', 2000));

    await leases.release(key, 'a');
    expect(await leases.renew(key, by('a'))).toBe(false);
    expect(await leases.read(key)).toBeUndefined();
    expect(await leases.take(key, by('b'), 0)).toBe(true);
  });

  test('goes to one of many who race for it', async ({ leases }) => {
    for (let now = 0; now < 5000; now += 1000) {
      const records = Array.from({ length: 8 }, (_, index) => by(`${now}-${index}`, now + 500));
      const won = await Promise.all(records.map((record) => leases.take(key, record, now)));
      expect(records.filter((_, index) => won[index])).toEqual([await leases.read(key)]);
    }
  });

  test('is either renewed or taken over, never both', async ({ leases }) => {
    for (const key of ['1', '2', '3', '4', '5']) {
      await leases.take(key, by('a'), 0);
      const won = await Promise.all([leases.renew(key, by('a', 9000)), leases.take(key, by('b', 9000), 2000)]);
      expect(won.sort()).toEqual([false, true]);
    }
  });
});

describe('DynamoDB', () => {
  test('a hung call and a lost answer still end with the lease taken', async ({ aws, intercept }) => {
    const proxy = await intercept('DYNAMODB');
    for (const fault of [hang(), reset('after')]) proxy.once(() => true, fault);
    expect(await dynamoLeases(aws.table).take(key, by('a'), 0)).toBe(true);
    expect(proxy.calls.map((call) => call.status)).toEqual([undefined, 200, 200]);

    const { Item } = await aws.dynamodb.send(new GetItemCommand({ TableName: aws.table, Key: { id: { S: key } } }));
    expect(Item.ttl).toEqual({ N: '86401' });
  });

  test('a failure names the table and never passes for a busy lease', async ({ aws, intercept }) => {
    await expect(dynamoLeases('no-table').take(key, by('a'), 0)).rejects.toThrow(/table no-table.*Check the name/);
    (await intercept('DYNAMODB')).rule = () => refuse(403);
    await expect(dynamoLeases(aws.table).renew(key, by('a'))).rejects.toThrow('dynamodb:PutItem');
  });
});
