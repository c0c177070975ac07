import pLimit from 'p-limit';
import { expect, inject, vi } from 'vitest';
import { timings } from '../../../functions/config/timings.ts';
import { prefixOfRepository } from '../../../functions/store/store.ts';
import { flood } from '../../bench/service/flood.ts';
import { changeOneOf } from '../../bench/service/one-change.ts';
import { withSite } from '../../bench/service/site.ts';
import { configMap, stacksFile, yaml } from '../../sandbox/manifests.ts';
import { test } from './fixtures.ts';
import { commentOn, settings } from './support.ts';

const servers = { plane: inject('controlPlane'), aws: inject('aws') };

test("neither the calls for one stack's change nor an idle sweep's grow with the stacks", async () => {
  const costsAmong = async (count) => {
    const { changes, idle } = await withSite(servers, (site) => changeOneOf(site, count, ['cold']));
    expect(changes).toMatchObject(Array(4).fill({ isApplied: true, bystanders: [] }));
    return [...changes.flatMap(({ plan, merge }) => [plan, merge]), ...idle].flatMap(Object.values);
  };
  const [few, many] = [await costsAmong(4), await costsAmong(44)];
  // There are ten more stacks of each form. A slow run adds a few calls, to renew its lease and look at the branch.
  expect(Math.max(...many.map((calls, index) => calls - few[index]))).toBeLessThan(10);
});

test('stacks that delete at one commit do not each render all the others, and still see a move', () =>
  withSite(servers, async ({ repo, cluster, lockstep, aroundJobs, settings }) => {
    const names = ['a', 'b', 'c', 'd', 'e'];
    const overlay = (name, version, holder) => ({
      [`apps/${name}/kustomization.yaml`]: yaml({
        resources: name === holder ? ['../../moving.yaml'] : [],
        configMapGenerator: [{ name, literals: [`version=${version}`] }],
      }),
    });
    const overlays = (version, holder) => Object.assign({}, ...names.map((name) => overlay(name, version, holder)));
    await repo.push({
      'lockstep.yaml': stacksFile(cluster.namespace, { name: '{1}', path: 'apps/*' }),
      'moving.yaml': yaml(configMap('moving')),
      ...overlays('old', 'b'),
    });
    await lockstep.settle();

    const { services } = lockstep;
    const [inTurn, renderer] = [pLimit(1), vi.fn(services.renderer)];
    aroundJobs((_, run) => inTurn(() => run({ ...services, renderer })));
    await repo.push(overlays('new', 'e'));
    await lockstep.settle();
    expect(renderer.mock.calls.length).toBeLessThan(2 * names.length);
    expect(Object.values(await settings()).flatMap(({ version }) => version ?? [])).toEqual(names.map(() => 'new'));
    // A delete would have been held, since nobody approved it.
    expect(repo.checks()).toMatchObject([{ conclusion: 'success' }]);
    expect(await lockstep.confirmedObjects('e')).toContainEqual(expect.objectContaining({ name: 'moving' }));
  }));

test.for([
  ['damaged', () => ({ footprints: '{', outlines: '{' })],
  ['too new', () => ({ footprints: '{"version":99}', outlines: '{"version":99}' })],
  [
    'stale',
    (commit) => ({
      footprints: JSON.stringify({ version: 1, stacks: { a: ['README.md'], b: ['README.md'] } }),
      outlines: JSON.stringify({ version: 1, commit, at: Date.now() - timings.job, stacks: { b: [] } }),
    }),
  ],
])('with footprints and outlines that are %s, a move is planned, applied and deletes nothing', ([, documentsAt]) =>
  withSite(servers, async ({ github, repo, cluster, lockstep, aroundJobs }) => {
    const moving = yaml(configMap('moving'));
    const stacks = stacksFile(cluster.namespace, 'a', 'b');
    await repo.push({ 'lockstep.yaml': stacks, 'a/moving.yaml': moving, ...settings('a', {}), ...settings('b', {}) });
    await lockstep.settle();
    async function spoil(commit) {
      const { blobs } = lockstep.services.storage;
      const { footprints, outlines } = documentsAt(commit);
      for (const [name, text] of Object.entries({ 'branch/footprints': footprints, 'outlines/staging': outlines }))
        await blobs.put(`${prefixOfRepository(repo.id)}${name}.json`, text);
    }

    await spoil();
    const pull = await repo.openPullRequest({ 'a/moving.yaml': null, 'b/moving.yaml': moving });
    await lockstep.settle();
    expect(commentOn(pull)).toContain('It moves to the stack b');

    // The giver goes first, so that only what it knows of the other keeps it from deleting.
    const inTurn = pLimit(1);
    aroundJobs((_, run) => inTurn(() => run(lockstep.services)));
    github.webhooks.hold();
    await pull.merge();
    await spoil(repo.tip());
    await github.webhooks.releaseAtOnce();
    await lockstep.settle();
    expect(commentOn(pull)).toContain('Applied and healthy in 2 stacks');
    expect(await lockstep.confirmedObjects('b')).toContainEqual(expect.objectContaining({ name: 'moving' }));
  }),
);

test('a burst of webhooks leaves every stack and pull request at its newest commit, with no sweep', async () => {
  const outcome = await withSite(servers, (site) => flood(site, 4));
  expect(outcome).toMatchObject({ lost: 0, supersededPlans: 0, atNewest: 4, reported: 4 });
});

test('pushes that wait in the queue cost one plan, of the newest', async ({ github, repo, cluster, team }) => {
  github.webhooks.hold();
  const pull = await repo.openPullRequest({ 'lockstep.yaml': stacksFile(cluster.namespace, 'shop') });
  const heads = [pull.head];
  for (const v of ['one', 'two', 'three']) heads.push(await pull.push(settings('shop', { v })));
  await team.settled(github.webhooks.releaseAtOnce());
  expect(heads.map((head) => repo.checks(head, { all: true }).length)).toEqual([0, 0, 0, 1]);
  expect(commentOn(pull)).toContain('v: three');
});
