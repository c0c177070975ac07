import { VirtualClock } from '../memory/clock.ts';
import { Cluster } from '../memory/cluster/index.ts';
import { Repository } from '../memory/forge/repository.ts';
import { Service } from '../memory/service.ts';
import { test as base } from '../sandbox/fixtures.ts';
import { teamOf } from '../sandbox/team.ts';

/** The real service on memory ports and a virtual clock. The repository starts with only a README. */
export const test = base.extend<{
  clock: VirtualClock;
  cluster: Cluster;
  repo: Repository;
  lockstep: Service;
  team: ReturnType<typeof teamOf>;
}>({
  clock: ({ task: _ }, use) => use(new VirtualClock()),
  cluster: ({ clock }, use) => use(new Cluster(clock)),
  repo: ({ clock }, use) => use(new Repository(clock)),
  lockstep: ({ clock, repo, cluster }, use) => use(new Service({ clock, repo, cluster })),
  team: ({ repo, lockstep, cluster }, use) => use(teamOf({ repo, lockstep, cluster })),
});

export const minute = 60_000;
