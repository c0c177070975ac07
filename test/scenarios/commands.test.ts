import { expect } from 'vitest';
import { once, rateLimit } from '../memory/faults.ts';
import { stacksFile } from '../sandbox/manifests.ts';
import { byLockstep, checkOn, commentOn, settings } from '../sandbox/team.ts';
import { test } from './fixtures.ts';

/** GitHub's times count whole seconds, so what is to come after a comment must wait this long. */
const second = 1000;

test("only a writer's own new words are a command, and none applies what is unmerged", async ({
  repo,
  cluster,
  lockstep,
  team,
}) => {
  const pull = await team.open({
    'lockstep.yaml': stacksFile(cluster.namespace, 'shop'),
    ...settings('shop', { v: '1' }),
  });
  const plans = () => pull.checks({ all: true }).length;

  for (const as of ['reader', 'outsider'])
    expect(await team.say(pull, '/lockstep plan', { as })).toEqual({ reaction: 'confused' });
  expect(await team.say(pull, '/lockstep plan', { as: 'renovate[bot]' })).toEqual({});
  expect(await team.say(pull, '> /lockstep plan\n\n```\n/lockstep plan\n```')).toEqual({});

  repo.webhooks.hold();
  const edited = await pull.say('Does /lockstep run here?', { as: 'admin' });
  await lockstep.pass(second);
  await pull.editComment(edited, '/lockstep plan');
  await team.settled(repo.webhooks.release());
  expect(plans()).toBe(1);
  expect(pull.comments().at(-1).reactions).toEqual([{ content: 'confused' }]);

  expect(await team.say(pull, 'Once more:\n/lockstep plan')).toEqual({ reaction: 'eyes' });
  const delivery = repo.webhooks.deliveries.findLast(({ name }) => name === 'issue_comment.created');
  await team.settled(repo.webhooks.redeliver({ ...delivery, id: 'late-repeat' }));
  expect(plans()).toBe(2);

  const replyTo = async (text) => (await team.say(pull, text)).reply;
  expect(await replyTo('/lockstep help')).toContain('/lockstep resume [stack]');
  expect(await replyTo('/lockstep destroy')).toMatch(/no such command: `destroy`[\s\S]*What it does/);
  expect(await replyTo('/lockstep apply')).toContain('applies only what is merged');
  expect(await team.dataOf('shop')).toBeUndefined();

  await team.merge(pull);
  expect(await replyTo('/lockstep plan')).toContain('Only an open pull request');
  expect(await replyTo('/lockstep apply')).toContain('Nothing here');
  expect(await replyTo('/lockstep apply shop but not blog')).toContain('Name one stack');
  expect(await replyTo('/lockstep pause shoop')).toContain('No stack on the branch matches: `shoop`');
  expect(await replyTo('/lockstep resume')).toContain('Not paused: `shop`');
});

test('a pause keeps merges and hand edits apart until it is resumed', async ({ repo, cluster, lockstep, team }) => {
  const both = (v) => ({ ...settings('shop', { v }), ...settings('blog', { v }) });
  const first = await team.land({ 'lockstep.yaml': stacksFile(cluster.namespace, 'shop', 'blog'), ...both('1') });
  lockstep.rule = once('forge react', rateLimit(600));
  expect((await team.say(first, '/lockstep pause shop during the sale')).reply).toMatch(/^Paused.*`shop`$/);
  await team.editByHand('shop', { v: 'hotfix' });

  const pull = await team.land(both('2'));
  expect(commentOn(pull)).toContain('Paused in 1 of 2 stacks');
  expect(commentOn(pull)).toMatch(/paused by `writer`.*during the sale/);
  await team.say(pull, '/lockstep apply shop');
  expect([await team.dataOf('shop'), await team.dataOf('blog')]).toEqual([{ v: 'hotfix' }, { v: '2' }]);

  repo.webhooks.hold();
  await pull.say('/lockstep resume');
  await lockstep.pass(second);
  await lockstep.store.pauses.write('shop', { by: 'admin', reason: 'A hotfix', at: repo.time() });
  await team.settled(repo.webhooks.release());
  expect(byLockstep(pull).at(-1).body).toMatch(/^Paused after your command.*`shop`$/);
  expect(await team.dataOf('shop')).toEqual({ v: 'hotfix' });

  await lockstep.pass(second);
  expect((await team.say(pull, '/lockstep resume')).reply).toMatch(/Resumed `shop`[\s\S]*hotfix → "2"/);
  expect(await team.dataOf('shop')).toEqual({ v: '2' });
  expect(commentOn(pull)).toContain('Applied and healthy in 2 stacks');
});

test('a fork is planned only when a writer asks, and only at the commit that they saw', async ({
  repo,
  cluster,
  lockstep,
  team,
}) => {
  await team.land({ 'lockstep.yaml': stacksFile(cluster.namespace, 'shop'), ...settings('shop', { v: '1' }) });
  const sent = new Set();
  cluster.server.admit = (object) => void sent.add(object.data?.v);

  const pull = await team.open({ 'README.md': 'A typo less\n' }, { fork: true });
  expect(checkOn(pull).conclusion).toBe('success');
  expect(pull.comments()).toEqual([]);

  await team.settled(pull.push(settings('shop', { v: 'seen' })));
  await team.say(pull, '/lockstep plan', { as: 'outsider' });
  await team.settled(pull.rerun());
  expect(checkOn(pull)).toMatchObject({ conclusion: 'action_required', title: 'Not planned yet' });
  expect([...sent]).toEqual([]);

  await team.say(pull, '/lockstep plan');
  expect(commentOn(pull)).toContain('→ seen');
  await team.settled(pull.push(settings('shop', { v: 'later' })));
  expect(checkOn(pull).conclusion).toBe('action_required');

  // A push overtakes the command, whichever of the two webhooks comes first.
  for (const order of ['slice', 'toReversed']) {
    repo.webhooks.hold();
    await pull.say('/lockstep plan');
    await lockstep.pass(second);
    await pull.push(settings('shop', { v: `unseen ${order}` }));
    await team.settled(repo.webhooks.release((held) => held[order]()));
    expect(byLockstep(pull).at(-1).body).toMatch(new RegExp(`may not have seen.*${pull.head}`));
  }
  expect([...sent]).toEqual(['seen']);
});

test("commands work on Lockstep's own issues, where they must name their stacks", async ({
  repo,
  cluster,
  lockstep,
  team,
}) => {
  await team.land({ 'lockstep.yaml': stacksFile(cluster.namespace, 'shop'), ...settings('shop', { v: '1' }) });
  await team.editByHand('shop', { v: 'by hand' });
  await lockstep.resync();
  await lockstep.resync({ afterMinutes: 61 });
  const issue = repo.issue(repo.issues()[0].number);

  for (const verb of ['pause', 'apply'])
    expect((await team.say(issue, `/lockstep ${verb}`)).reply).toContain('name a stack');
  expect((await team.say(issue, '/lockstep plan')).reply).toContain('Only an open pull request');
  expect((await team.say(issue, '/lockstep pause shop', { as: 'outsider' })).reaction).toBe('confused');
  await team.say(issue, '/lockstep pause shop');
  expect(await lockstep.store.pauses.read('shop')).toMatchObject({ reason: `Asked for on issue ${issue.number}` });
  await team.say(issue, '/lockstep resume shop');
  expect(await team.dataOf('shop')).toEqual({ v: '1' });
});
