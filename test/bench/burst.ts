import type { Row } from './row.ts';
import { flood } from './service/flood.ts';
import { withServers, withSite } from './service/site.ts';

const stacks = 50;

/** Every stack is really applied. service/flood.ts says what the webhooks are about. */
export async function burst(): Promise<Row[]> {
  const { webhooks, lost, heads, plannedHeads, supersededPlans, atNewest, reported } = await withServers((servers) =>
    withSite(servers, (site) => flood(site, stacks)),
  );
  return [
    {
      work: `${webhooks} webhooks in a burst over ${stacks} stacks`,
      measured: `${lost} lost, with no sweep`,
      target: 'none lost',
      met: lost === 0,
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
