import { describe, expect } from 'vitest';
import { timings } from '../../../functions/config/timings.ts';
import { pass, refuse, reset } from '../../sandbox/faults.ts';
import { minute, pastHorizon } from '../../soak/world.ts';
import { lastRun, start, test } from './fixtures.ts';
import { namesOf } from './project.ts';

const edited = { ...start, one: 'b' };
const refusing =
  (text) =>
  ({ name }) =>
    name.includes(text) ? refuse(403) : undefined;
const many = (count) => Object.fromEntries(Array.from({ length: count }, (_, index) => [`many-${index}`, 'a']));

describe.concurrent('a failure', () => {
  test('is tried again with growing pauses, and a new merge does not wait for them', async ({ world }) => {
    await world.merge(edited);
    world.rule = refusing('kubernetes write one');
    await world.settle();
    const pauses = [];
    for (let tries = 0; tries < 3; tries++) {
      const [{ at }] = await world.store.schedule.list({ kind: 'stack', stack: 'shop' });
      const { finishedAt } = await lastRun(world);
      pauses.push(at - Date.parse(finishedAt));
      await world.resync(at - world.store.clock.now() + 1);
      expect((await lastRun(world)).finishedAt).not.toBe(finishedAt);
    }
    expect(pauses).toEqual(pauses.toSorted((a, b) => a - b));
    expect(pauses[2]).toBeGreaterThan(2 * pauses[0]);

    const failed = await lastRun(world);
    await world.resync(minute);
    expect(await lastRun(world)).toEqual(failed);

    await world.merge({ ...start, two: 'a' });
    await world.settle();
    await world.judge.checkConverged();
  });

  test('to write leaves state as it was, and the change in the plan', async ({ world }) => {
    const { objects } = await world.judge.state();
    await world.push(edited);
    world.rule = refusing('kubernetes write');
    await world.settle();
    expect(await world.judge.check()).toEqual({ one: 'update' });
    expect(await world.judge.state()).toMatchObject({ objects, pending: [] });
  });

  test('to delete leaves the object in state', async ({ world }) => {
    const { objects } = await world.judge.state();
    const pull = await world.merge({ steady: 'a' });
    world.rule = refusing('kubernetes delete');
    await world.settle();
    expect(pull.comments()[0].body).toContain('Apply failed');
    expect(await world.judge.state()).toMatchObject({ objects, pending: [] });
    expect(await world.judge.check()).toEqual({ one: 'delete' });
  });

  test('to list is an error, and never an empty cluster', async ({ world }) => {
    await world.push(many(12));
    await world.settle();
    const { objects } = await world.judge.state();
    await world.push({ ...many(11), one: 'b' });
    world.rule = ({ kind }) => (kind === 'kubernetes list' ? refuse(500) : undefined);
    await world.settle();
    expect((await world.judge.state()).objects).toEqual(objects);
    expect(await lastRun(world)).toMatchObject({
      status: 'failed',
      errors: [{ message: expect.stringMatching(/Internal/) }],
    });
    await world.judge.check();
  });

  test('that is only a lost answer from S3 or DynamoDB fails nothing', async ({ world }) => {
    await world.merge(edited);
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
});

describe.concurrent('the sweep', () => {
  test('finds a merge and a pull request whose webhooks never came', async ({ world }) => {
    await world.merge(edited);
    const open = await world.repo.openPullRequest(world.filesFor({ ...edited, two: 'a' }));
    world.webhooks = [];
    await world.resync();
    await world.judge.checkConverged();
    expect(open.comments()[0].body).toContain('two');
  });

  test('resumes a dead run once its lease has run out, and finishes its check', async ({ world }) => {
    await world.merge(edited);
    world.once('kubernetes write one', world.befall('kill', reset('before')));
    await world.settle();
    expect(world.repo.checks()).toMatchObject([{ status: 'in_progress' }]);
    expect(namesOf((await world.judge.state()).pending)).toEqual(['one']);

    world.loseQueue();
    await world.resync(2 * minute);
    expect(await world.judge.live()).toEqual(edited);
    expect(world.repo.checks()).toMatchObject([{ conclusion: 'success' }]);
  });

  test('finishes the check of a plan whose worker died', async ({ world }) => {
    await world.resync();
    const pull = await world.repo.openPullRequest(world.filesFor(edited));
    world.once('pull job: kubernetes dry-run', world.befall('kill'));
    await world.resync();
    expect(pull.checks()).toMatchObject([{ status: 'in_progress' }]);

    world.loseQueue();
    await world.resync(2 * minute);
    expect(pull.checks()).toMatchObject([{ conclusion: 'success' }]);
  });

  test('costs five reads when nothing is due, and starts no job', async ({ world }) => {
    await world.repo.openPullRequest(world.filesFor(edited));
    await world.resync();
    const calls = [];
    world.rule = ({ name }) => void calls.push(name);
    await world.resync(minute);
    expect(calls.sort()).toEqual([
      expect.stringMatching(/^sweep job: github read/),
      expect.stringMatching(/^sweep job: github read/),
      'sweep job: s3 list markers',
      'sweep job: s3 read document branch',
      'sweep job: s3 read document sweep',
    ]);
  });
});

describe.concurrent('a run', () => {
  test('leaves the reports of earlier merges alone', async ({ world }) => {
    const earlier = await world.merge(edited);
    await world.settle();
    const commit = world.repo.tip();
    const reports = () => [earlier.comments(), world.repo.checks(commit, { all: true })];
    const before = reports();
    await world.push({ ...edited, two: 'a', three: 'a' });
    await world.settle();
    expect(reports()).toEqual(before);
  });

  test('that nears its deadline saves, and goes on in a new job without the sweep', async ({ world }) => {
    await world.push({ ...start, ...many(24) });
    world.jobMs = timings.windDown + 30_000;
    world.once('kubernetes write', async (exchange) => {
      world.jobMs = 5 * minute;
      await world.pass(30_000);
      await pass(exchange);
    });
    await world.settle();
    const runs = world.logs
      .map((line) => JSON.parse(line))
      .filter(({ commit, status }) => status && commit === world.repo.tip());
    expect(runs.map(({ status }) => status)).toEqual(['interrupted', 'applied']);
    expect(runs[0].create + runs[1].create).toBe(24);
    await world.judge.checkConverged();
  });

  test('stops for a pause that a newer CLI wrote', async ({ world }) => {
    await world.merge(edited);
    world.once('stack job: kubernetes dry-run', async (exchange) => {
      await world.services.storage.blobs.put(`repositories/${world.repo.id}/pauses/shop.json`, '{"version":99}');
      await pass(exchange);
    });
    await world.settle();
    expect(await lastRun(world)).toMatchObject({ status: 'interrupted' });
    expect(await world.judge.live()).toEqual(start);
  });

  test('that cannot renew its lease stops writing before the lease runs out', async ({ world }) => {
    await world.merge({ steady: 'a', two: 'a' });
    world.once('kubernetes write two', async (exchange) => {
      world.rule = refusing('dynamodb');
      await world.pass(timings.lease - timings.clockSkew);
      await pass(exchange);
    });
    await world.settle();
    expect((await lastRun(world)).errors).toMatchObject([
      { message: expect.stringContaining('could not renew its lease') },
    ]);
    expect(await world.judge.check()).toEqual({ one: 'delete' });

    world.rule = undefined;
    await world.resync(pastHorizon);
    await world.judge.checkConverged();
  });
});
