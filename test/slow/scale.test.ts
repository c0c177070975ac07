import { expect, inject, test } from 'vitest';
import { flood } from '../bench/service/flood.ts';
import { changeOneOf } from '../bench/service/one-change.ts';
import { withSite } from '../bench/service/site.ts';

const servers = { plane: inject('controlPlane'), aws: inject('aws') };

test("neither the calls for one stack's change nor an idle resync's grow with the stacks", async () => {
  const costsAmong = async (count) => {
    const { changes, idle } = await withSite(servers, (site) => changeOneOf(site, count, ['cold']), { isPaced: false });
    expect(changes).toMatchObject(Array(4).fill({ isApplied: true, bystanders: [] }));
    return [...changes.flatMap(({ plan, merge }) => [plan, merge]), ...idle].flatMap(Object.values);
  };
  const [few, many] = [await costsAmong(4), await costsAmong(44)];
  // There are ten more stacks of each form. A slow run adds a few calls, to renew its lease and look at the branch.
  expect(Math.max(...many.map((calls, index) => calls - few[index]))).toBeLessThan(10);
});

test('a burst of webhooks leaves every stack and pull request at its newest commit', async () => {
  const outcome = await withSite(servers, (site) => flood(site, 4));
  expect(outcome).toMatchObject({ lost: 0, supersededPlans: 0, atNewest: 4, reported: 4 });
});
