import { afterEach, expect, vi } from 'vitest';
import { test } from './fixtures.ts';

afterEach(() => vi.useRealTimers());

test.for([
  [['enable'], 0],
  [['enable', 'disable'], undefined],
  [['enable', 'disable', 'enable'], 2],
  [['approve', 'enable'], 1],
  [['enable', 'approve'], 1],
  [['enable', 'approveAsStranger'], 0],
  [['approve', 'enqueue'], 1],
  [['enable', 'enqueue'], 0],
])('after %j a merge was decided at step %s', async ([story, deciding], { hosted, repo }) => {
  const [from, pull] = [hosted.tip(), await hosted.openPullRequest({ a: '1' })];
  const steps = {
    enable: () => pull.enableAutoMerge(),
    disable: () => pull.disableAutoMerge(),
    approve: () => pull.review(),
    approveAsStranger: () => pull.review('APPROVED', { as: 'outsider' }),
    enqueue: () => pull.enqueueForMerge(),
  };
  const timeOf = (step) => `2026-01-15T10:0${step}:00.000Z`;
  for (const [index, step] of story.entries()) {
    vi.setSystemTime(timeOf(index));
    await steps[step]();
  }
  vi.useRealTimers();
  const [merge] = await repo.mergesBetween('main', from, await pull.merge());
  expect(merge.pull.decidedAt).toBe(deciding === undefined ? undefined : timeOf(deciding));
});
