import { expect } from 'vitest';
import { reset } from '../../sandbox/faults.ts';
import { start, test } from './fixtures.ts';

test('a lost answer from S3 or DynamoDB fails nothing', async ({ world }) => {
  await world.merge({ ...start, one: 'b' });
  let lost = 0;
  let isRetry = false;
  world.rule = ({ name }) => {
    if (!/^stack job: (s3 write (state|document)|dynamodb)/.test(name)) return undefined;
    isRetry = !isRetry;
    if (isRetry) lost++;
    return isRetry ? reset('after') : undefined;
  };
  await world.settle();
  expect(lost).toBeGreaterThanOrEqual(8);
  expect(world.logs.filter((line) => line.includes('Job failed'))).toEqual([]);
  expect(await world.store.leaseHolder('shop')).toBeUndefined();
  await world.judge.checkConverged();
});
