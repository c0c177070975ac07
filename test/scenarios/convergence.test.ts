import { describe, expect } from 'vitest';
import { timings } from '../../functions/config/timings.ts';
import { delay, fail, kill, on, once, refuse } from '../memory/faults.ts';
import { minute } from './fixtures.ts';
import { namesOf, start, test } from './shop.ts';

const edited = { ...start, one: 'b' };
const refusing = (text) => on(text, refuse(403));
const many = (count) => Object.fromEntries(Array.from({ length: count }, (_, index) => [`many-${index}`, 'a']));

describe('a failure', () => {
  test('is tried again with growing pauses, and a new merge does not wait for them', async ({ lockstep, shop }) => {
    await shop.merge(edited);
    lockstep.rule = refusing('cluster write one');
    await lockstep.settle();
    const pauses = [];
    for (let tries = 0; tries < 3; tries++) {
      const [{ at }] = await lockstep.store.schedule.list({ kind: 'stack', stack: 'shop' });
      const { finishedAt } = await shop.lastRun();
      pauses.push(at - Date.parse(finishedAt));
      await lockstep.resync({ afterMinutes: (at - lockstep.store.clock.now() + 1) / minute });
      expect((await shop.lastRun()).finishedAt).not.toBe(finishedAt);
    }
    expect(pauses).toEqual(pauses.toSorted((a, b) => a - b));
    expect(pauses[2]).toBeGreaterThan(2 * pauses[0]);

    const failed = await shop.lastRun();
    await lockstep.resync({ afterMinutes: 1 });
    expect(await shop.lastRun()).toEqual(failed);

    await shop.merge({ ...start, two: 'a' });
    await lockstep.settle();
    await shop.expectConvergedOn({ ...start, two: 'a' });
  });

  test('to write leaves state as it was, and the change in the plan', async ({ lockstep, shop }) => {
    const { objects } = await shop.state();
    await shop.push(edited);
    lockstep.rule = refusing('cluster write');
    await lockstep.settle();
    expect(await shop.planned()).toEqual({ one: 'update' });
    expect(await shop.state()).toMatchObject({ objects, pending: [] });
  });

  test('to delete leaves the object in state', async ({ lockstep, shop }) => {
    const { objects } = await shop.state();
    const pull = await shop.merge({ steady: 'a' });
    lockstep.rule = refusing('cluster delete');
    await lockstep.settle();
    expect(pull.comments()[0].body).toContain('Apply failed');
    expect(await shop.state()).toMatchObject({ objects, pending: [] });
    expect(await shop.planned()).toEqual({ one: 'delete' });
  });

  test('to list is an error, and never an empty cluster', async ({ lockstep, shop }) => {
    await shop.push(many(12));
    await lockstep.settle();
    const { objects } = await shop.state();
    await shop.push({ ...many(11), one: 'b' });
    lockstep.rule = on('cluster list', refuse(500));
    await lockstep.settle();
    expect((await shop.state()).objects).toEqual(objects);
    expect(await shop.lastRun()).toMatchObject({
      status: 'failed',
      errors: [{ message: expect.stringMatching(/answered with 500/) }],
    });
    await shop.planned();
  });
});

describe('the resync', () => {
  test('finds a merge and a pull request whose webhooks never came', async ({ repo, lockstep, shop }) => {
    const open = await repo.webhooks.losing(async () => {
      await shop.merge(edited);
      return repo.openPullRequest(shop.filesFor({ ...edited, two: 'a' }));
    });
    await lockstep.runFor({ minutes: 4 });
    await shop.expectConvergedOn(edited);
    expect(open.comments()[0].body).toContain('two');
  });

  test('resumes a dead run once its lease has run out, and finishes its check', async ({ repo, lockstep, shop }) => {
    await shop.merge(edited);
    lockstep.rule = once('cluster write one', kill);
    await lockstep.settle();
    expect(repo.checks()).toMatchObject([{ status: 'in_progress' }]);
    expect(namesOf((await shop.state()).pending)).toEqual(['one']);

    lockstep.restart();
    await lockstep.resync({ afterMinutes: 2 });
    expect(shop.live()).toEqual(edited);
    expect(repo.checks()).toMatchObject([{ conclusion: 'success' }]);
  });

  test('finishes the check of a plan whose worker died', async ({ repo, lockstep, shop }) => {
    await lockstep.resync();
    const pull = await repo.openPullRequest(shop.filesFor(edited));
    lockstep.rule = once('pull job: cluster dry-run', kill);
    await lockstep.settle();
    expect(pull.checks()).toMatchObject([{ status: 'in_progress' }]);

    lockstep.restart();
    await lockstep.resync({ afterMinutes: 2 });
    expect(pull.checks()).toMatchObject([{ conclusion: 'success' }]);
  });

  test('only reads when nothing is due, and starts no job', async ({ repo, lockstep, shop }) => {
    await repo.openPullRequest(shop.filesFor(edited));
    await lockstep.resync();
    const calls = [];
    lockstep.rule = ({ name }) => void calls.push(name);
    await lockstep.resync({ afterMinutes: 1 });
    expect(calls.sort()).toEqual([
      'resync job: blobs get branch/branch.json',
      'resync job: blobs get sweep/pulls.json',
      'resync job: blobs list due/v1/',
      'resync job: forge branchTip',
      'resync job: forge commentsSince',
      'resync job: forge mergeGroups',
      'resync job: forge openPullRequests',
      'resync job: forge recentClicks',
    ]);
  });
});

describe('a run', () => {
  test('leaves the reports of earlier merges alone', async ({ repo, lockstep, shop }) => {
    const earlier = await shop.merge(edited);
    await lockstep.settle();
    const commit = repo.tip();
    const reports = () => [earlier.comments(), repo.checks(commit, { all: true })];
    const before = reports();
    await shop.push({ ...edited, two: 'a', three: 'a' });
    await lockstep.settle();
    expect(reports()).toEqual(before);
  });

  test('that nears its deadline saves, and goes on in a new job without the resync', async ({
    repo,
    lockstep,
    shop,
  }) => {
    await shop.push({ ...start, ...many(24) });
    lockstep.jobMs = timings.windDown + 30_000;
    lockstep.rule = once('cluster write', async (call) => {
      lockstep.jobMs = timings.job;
      call.worker.freeze(30_000);
      return call.send();
    });
    await lockstep.settle();
    const runs = lockstep.logs
      .map((line) => JSON.parse(line))
      .filter(({ commit, status }) => status && commit === repo.tip());
    expect(runs.map(({ status }) => status)).toEqual(['interrupted', 'applied']);
    expect(runs[0].create + runs[1].create).toBe(24);
    await shop.expectConvergedOn({ ...start, ...many(24) });
  });

  test('stops for a pause that a newer CLI wrote', async ({ repo, lockstep, shop }) => {
    await shop.merge(edited);
    lockstep.rule = once('stack job: cluster dry-run', async (call) => {
      await lockstep.blobs.put(`repositories/${repo.id}/pauses/shop.json`, '{"version":99}');
      return call.send();
    });
    await lockstep.settle();
    expect(await shop.lastRun()).toMatchObject({ status: 'interrupted' });
    expect(shop.live()).toEqual(start);
  });

  test('that cannot renew its lease stops writing before the lease runs out', async ({ lockstep, shop }) => {
    await shop.merge({ steady: 'a', two: 'a' });
    lockstep.rule = once('cluster write two', async (call) => {
      lockstep.rule = on('leases', fail);
      return delay(timings.lease - timings.clockSkew)(call);
    });
    await lockstep.settle();
    expect((await shop.lastRun()).errors).toMatchObject([
      { message: expect.stringContaining('could not renew its lease') },
    ]);
    expect(await shop.planned()).toEqual({ one: 'delete' });

    lockstep.rule = undefined;
    await lockstep.runFor({ minutes: 12 });
    await shop.expectConvergedOn({ steady: 'a', two: 'a' });
  });
});
