import { expect } from 'vitest';
import { stacksFile } from '../sandbox/manifests.ts';
import { commentOn } from '../sandbox/team.ts';
import { start, test } from './shop.ts';

const entry = (more) => ({ 'lockstep.yaml': stacksFile('shop', { name: 'shop', ...more }) });

test.for(['auto', 'manual', 'off'])(
  'an unresolved stack with apply: %s fails its check, and nothing of it is applied',
  async (apply, { shop, team, lockstep }) => {
    const edited = shop.filesFor({ ...start, one: 'b' });
    const pull = await team.open({ ...edited, ...entry({ apply, unresolved: ['It uses Jsonnet'] }) });
    expect(commentOn(pull)).toContain('Unresolved: It uses Jsonnet.');
    expect(pull.checks()).toMatchObject([{ conclusion: 'failure' }]);
    await team.settled(pull.merge());
    await team.settled(pull.say('/lockstep apply'));
    await lockstep.resync({ afterMinutes: 30 });
    expect(shop.live()).toEqual(start);

    await team.settled((await team.open(entry({}))).merge());
    await shop.expectConvergedOn({ ...start, one: 'b' });
  },
);

test('an omitted object leaves the stack and stays in the cluster, whatever Git then does', async ({ shop, team }) => {
  const omitting = entry({ omit: ['ConfigMap/shop/one'] });
  const pull = await team.open({ ...shop.filesFor({ ...start, one: 'b' }), ...omitting });
  expect(commentOn(pull)).toContain('the stack lists it under omit');
  await team.settled(pull.merge());
  expect((await shop.state()).objects).toMatchObject([{ name: 'steady' }]);

  await team.settled(shop.merge({ steady: 'b' }));
  expect(shop.live()).toEqual({ steady: 'b', one: 'a' });
});

test('a stack may omit all that it had, also what Git drops in the same change', async ({ shop, team }) => {
  const pull = await team.open({ ...shop.filesFor({ steady: 'a' }), ...entry({ omit: ['ConfigMap/*'] }) });
  await team.settled(pull.merge());
  expect(await shop.state()).toMatchObject({ objects: [], pending: [] });
  expect(shop.live()).toEqual(start);
});
