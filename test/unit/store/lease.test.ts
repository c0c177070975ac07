import { expect } from 'vitest';
import { blobLeases } from '../../../functions/adapters/local/leases.ts';
import { timings } from '../../../functions/config/timings.ts';
import { withClaim } from '../../../functions/store/claim.ts';
import { LeaseLost } from '../../../functions/store/lease.ts';
import { Store } from '../../../functions/store/store.ts';
import { MemoryBlobs } from '../../memory/blobs.ts';
import { VirtualClock } from '../../memory/clock.ts';
import { test } from '../../sandbox/fixtures.ts';
import { storeIn } from './support.ts';

test('a lease renews itself for as long as the work goes on', async () => {
  const clock = new VirtualClock();
  const blobs = new MemoryBlobs();
  const store = new Store({ blobs, leases: blobLeases(blobs), clock, locate: String, urlOf: String }, '');
  await withClaim(store, 'shop', { name: 'first' }, async ({ lease }) => {
    for (let elapsed = 0; elapsed < 2 * timings.lease; elapsed += timings.leaseRenewal) {
      await clock.run(clock.sleep(timings.leaseRenewal));
      expect((await store.leaseHolder('shop')).expiresAt).toBeGreaterThanOrEqual(
        clock.now() + timings.lease - timings.leaseRenewal,
      );
    }
    lease.assertHeld();
    await expect(store.leaseOn('shop', 'second').take()).rejects.toThrow('first holds the lease');
  });
  expect(await store.leaseHolder('shop')).toBeUndefined();
  await expect(clock.runUntil(() => false)).rejects.toThrow('Nothing is left to happen');
});

test('a holder stops before its lease expires, and a successor starts only after', async ({ folder }) => {
  const { store, time } = await storeIn(folder.path);
  const [first, second] = [store.leaseOn('shop', 'first'), store.leaseOn('shop', 'second')];
  await first.take();
  time.now += timings.lease - 1;
  expect(() => first.assertHeld()).toThrow(LeaseLost);
  time.now += timings.clockSkew;
  await expect(second.take()).rejects.toThrow('first holds the lease');
  time.now += 2;
  await second.take();

  await first.release();
  expect(await store.leaseHolder('shop')).toMatchObject({ holderName: 'second' });
  await second.release();
});

test('a holder that froze can save until a successor has claimed, and not after', async ({ folder }) => {
  const { store, time } = await storeIn(folder.path);
  await withClaim(store, 'shop', { name: 'first' }, async (frozen) => {
    time.now += 2 * timings.lease;
    await frozen.save({ repository: 'example/early' });
    await withClaim(store, 'shop', { name: 'second' }, async () => {});
    await expect(frozen.save({ repository: 'example/late' })).rejects.toThrow(LeaseLost);
  });
  expect(await store.states.read('shop')).toMatchObject({ repository: 'example/early' });
});

test('state that was deleted under a run is not made again by it', async ({ folder }) => {
  const { store } = await storeIn(folder.path);
  await withClaim(store, 'shop', { name: 'first' }, async (claim) => {
    await store.states.delete('shop');
    await expect(claim.save({})).rejects.toThrow(LeaseLost);
  });
  expect(await store.states.read('shop')).toBeUndefined();
});
