import type { Row } from './row.ts';
import { flood } from './service/flood.ts';
import { withServers, withSite } from './service/site.ts';

const stacks = 50;

/** Every stack is really applied. service/flood.ts says what the webhooks are about. */
export async function burst(): Promise<Row[]> {
  const outcome = await withServers((servers) =>
    withSite(servers, (site) => flood(site, stacks, { inRealTime: true })),
  );
  const { webhooks, lost, heads, plannedHeads, supersededPlans, atNewest, reported } = outcome;
  const { refusals, writes, mostInAMinute, minutes } = outcome;
  return [
    {
      work: `${webhooks} webhooks in a burst over ${stacks} stacks`,
      measured: `${lost} lost, with no sweep`,
      target: 'none lost',
      met: lost === 0,
    },
    {
      work: 'Writes to GitHub in that burst',
      measured: `${writes}, at most ${mostInAMinute} in a minute, ${refusals} calls refused`,
      target: 'no limit met',
      met: refusals === 0,
    },
    {
      work: 'Required checks in that burst',
      measured: `all there after ${minutes.requiredChecks.toFixed(1)} minutes, and the last report after ${minutes.all.toFixed(1)}`,
      target: 'first',
      met: minutes.requiredChecks < minutes.all - 0.1,
    },
    {
      work: 'Plans in that burst',
      measured: `${plannedHeads} of ${heads} commits of pull requests planned, ${supersededPlans} when already superseded`,
      target: 'superseded plans skipped',
      met: supersededPlans === 0 && plannedHeads < heads,
    },
    {
      work: 'Stacks after that burst',
      measured: `${atNewest} of ${stacks} at their newest commit, and ${reported} of ${stacks} pull requests show theirs`,
      target: 'every stack at its newest commit',
      met: atNewest === stacks && reported === stacks,
    },
  ];
}
