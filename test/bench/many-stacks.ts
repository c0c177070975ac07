import type { Row } from './row.ts';
import { type Cost, changeOneOf } from './service/one-change.ts';
import { withServers, withSite } from './service/site.ts';

const [few, many] = [15, 1500];
// The changes follow each other at once, and the budget of writes would put their reports off.
const unpaced = { isPaced: false };
const kinds = ['warm', 'cold'] as const;

/** Plain folders and overlays, listed and matched by pattern. service/fleet.ts says which stacks are really applied. */
export async function manyStacks(): Promise<Row[]> {
  const [small, large] = await withServers(async (servers) => [
    await withSite(servers, (site) => changeOneOf(site, few, kinds), unpaced),
    await withSite(servers, (site) => changeOneOf(site, many, kinds), unpaced),
  ]);
  const { changes } = large;
  const others = changes.flatMap(({ bystanders }) => bystanders).length;
  const applied = changes.filter(({ isApplied }) => isApplied).length;

  const rowsFor = (workers: (typeof kinds)[number], index: number) => {
    const costs = (step: 'plan' | 'merge') =>
      [small, large].map(({ changes }) => changes.filter((each) => each.workers === workers).map((each) => each[step]));
    return [
      compare(`Calls to plan that change, ${workers} workers`, costs('plan')),
      compare(`Calls to apply and report it, ${workers} workers`, costs('merge')),
      compare(`Calls of an idle resync, ${workers}`, [[small.idle[index]], [large.idle[index]]]),
    ];
  };
  return [
    {
      work: 'One stack changed among 1,500',
      measured: `${applied} of ${changes.length} such changes planned and applied, ${others} other stacks rendered or planned`,
      target: 'only that one is rendered and planned',
      met: applied === changes.length && others === 0,
    },
    ...kinds.flatMap(rowsFor),
  ];
}

function compare(work: string, [small, large]: Cost[][]): Row {
  const range = (counts: number[]) => [...new Set([Math.min(...counts), Math.max(...counts)])].join('–');
  const describe = (costs: Cost[]) =>
    `${range(costs.map(({ github }) => github))} GitHub and ${range(costs.map(({ aws }) => aws))} AWS`;
  return {
    work,
    measured: `${describe(large)} among 1,500 stacks, ${describe(small)} among ${few}`,
    target: 'do not grow with the stacks',
    met: large.every(({ github, aws }, index) => github <= small[index].github && aws <= small[index].aws),
  };
}
