import { vi } from 'vitest';
import { startFaultProxy } from '../../sandbox/fault-proxy.ts';
import { test as base } from '../../sandbox/fixtures.ts';
import { startMoto } from '../../sandbox/moto.ts';

export const test = base.extend({
  moto: [
    // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's dependencies from this pattern
    async ({}, use) => {
      const moto = await startMoto();
      Object.assign(process.env, moto.env);
      await use(moto);
      await moto.stop();
    },
    { scope: 'file' },
  ],

  /** Puts a fault proxy between one AWS service and the clients that the test makes afterwards. */
  // biome-ignore lint/correctness/noEmptyPattern: as above
  async intercept({}, use) {
    const proxies = [];
    await use(async (name) => {
      const variable = `AWS_ENDPOINT_URL_${name}`;
      // The other services speak DynamoDB's protocol.
      const proxy = await startFaultProxy({
        service: name === 'S3' ? 's3' : 'dynamodb',
        target: process.env[variable],
      });
      proxies.push(proxy);
      vi.stubEnv(variable, proxy.url);
      return proxy;
    });
    await Promise.all(proxies.map((proxy) => proxy.stop()));
  },
});
