import { expect } from 'vitest';
import { minute } from './fixtures.ts';
import { start, test } from './shop.ts';

const [edited, withoutOne] = [{ ...start, one: 'b' }, { steady: 'a' }];

/** Each step comes a minute after the last. */
const steps = {
  'shows an edit': (pull, shop) => pull.push(shop.filesFor(edited)),
  'shows a delete': (pull, shop) => pull.push(shop.filesFor(withoutOne)),
  'gets another commit': (pull) => pull.push({ 'README.md': 'More\n' }),
  'is set to auto-merge': (pull) => pull.enableAutoMerge(),
  'is taken off it': (pull) => pull.disableAutoMerge(),
  'is approved': (pull) => pull.review(),
  'is approved by a stranger': (pull) => pull.review('APPROVED', { as: 'outsider' }),
};

test.for([
  ['shows a delete, is set to auto-merge', 'applied'],
  ['shows a delete, is set to auto-merge, gets another commit', 'applied'],
  ['is set to auto-merge, shows a delete', 'held'],
  ['shows a delete, shows an edit, is set to auto-merge, shows a delete', 'held'],
  ['is set to auto-merge, shows a delete, is approved', 'applied'],
  ['is set to auto-merge, is approved, shows a delete', 'held'],
  ['is set to auto-merge, shows a delete, is approved by a stranger', 'held'],
  ['is set to auto-merge, shows a delete, is taken off it', 'applied'],
])('a pull request %s: the delete is %s', async ([story, outcome], { lockstep, team, shop }) => {
  const pull = await team.open(shop.filesFor(edited));
  for (const step of story.split(', ')) {
    await team.settled(steps[step](pull, shop));
    await lockstep.pass(minute);
  }
  await team.merge(pull);
  expect(shop.live()).toEqual(outcome === 'held' ? start : withoutOne);

  await team.settled(pull.say('/lockstep apply'));
  expect(shop.live()).toEqual(withoutOne);
});
