import { expect } from 'vitest';
import { resync } from '../../functions/controller/runtime/resync.ts';
import { delay, on } from '../memory/faults.ts';
import { stacksFile } from '../sandbox/manifests.ts';
import { checkOn, commentOn, settings, web } from '../sandbox/team.ts';
import { minute, test } from './fixtures.ts';

const shop = { 'lockstep.yaml': stacksFile('shop', 'shop'), ...settings('shop', { v: 'old' }) };

test('a pull request that a resync found is planned after a restart', async ({ clock, repo, lockstep, team }) => {
  await team.push(shop);
  const pull = await repo.webhooks.losing(() => repo.openPullRequest(settings('shop', { v: 'new' })));
  await lockstep.services.queue.stop();
  await clock.run(lockstep.invoke('resync', resync));
  lockstep.restart();
  await lockstep.runFor({ minutes: 2 });
  expect(commentOn(pull)).toContain('old → new');
});

test('a merge is applied and reported wherever a restart cuts it off', async ({ repo, lockstep, team }) => {
  const note = (name, round) => ({ [`shop/${name}.yaml`]: `# Round ${round}\n` });
  await team.push(shop);
  // Each round restarts at a later call, until a round makes fewer calls than that.
  for (let round = 0, calls = 1; calls > round; round++) {
    const [pull, other] = [await team.open(settings('shop', { v: `${round}` })), await team.open(note('note', round))];
    await lockstep.resync();
    calls = 0;
    lockstep.rule = () => (calls++ === round ? async () => lockstep.restart() : undefined);
    const commit = await team.merge(pull);
    lockstep.rule = undefined;
    await lockstep.runFor({ minutes: 5 });
    expect(await team.dataOf('shop')).toEqual({ v: `${round}` });
    expect(commentOn(pull)).toContain('Applied and healthy');
    expect(checkOn(repo).conclusion).toBe('success');
    expect(commentOn(other)).toContain(`base branch at ${commit.slice(0, 7)}`);
    await team.settled(other.close());
  }
});

test('a broken lockstep.yaml is reported wherever a restart cuts its job off', async ({ repo, lockstep, team }) => {
  await team.push(shop);
  for (let round = 0, calls = 1; calls > round; round++) {
    calls = 0;
    lockstep.rule = () => (calls++ === round ? async () => lockstep.restart() : undefined);
    await team.push({ 'lockstep.yaml': `stacks: [{name: round-${round}}]\n` });
    lockstep.rule = undefined;
    await lockstep.runFor({ minutes: 3 });
    expect(checkOn(repo).conclusion).toBe('failure');
  }
});

test('a job does not end while its look at the branch is under way', async ({ cluster, repo, lockstep }) => {
  await repo.push({ ...shop, ...web('shop', { image: 'web:slow' }) });
  await lockstep.until(() => lockstep.logs.join().includes('Waiting for Deployment'));
  const calls = [];
  lockstep.rule = on('stack job: forge branchTip', async (call) => {
    calls.push(call);
    const tip = await delay(minute)(call);
    calls.push(call.worker.ended.signal.aborted ? 'outlived its job' : 'answered');
    return tip;
  });
  await lockstep.until(() => calls.length > 0);
  cluster.releaseSlowPods();
  await lockstep.until(() => calls.length > 1);
  expect(calls[1]).toBe('answered');
});
