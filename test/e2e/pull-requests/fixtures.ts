import { test as base } from '../../sandbox/service-fixtures.ts';
import { teamOf } from '../../sandbox/team.ts';

export const test = base.extend<{ team: ReturnType<typeof teamOf> }>({
  team: ({ repo, lockstep, cluster }, use) => use(teamOf({ repo, lockstep, cluster })),
});
