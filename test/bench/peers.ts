import { bareListing, floorApply, kubectlApply, kubectlDiff, lockstepApply, lockstepPlan, tofu } from './commands.ts';
import type { Row } from './row.ts';
import { revise, type Site, withSite } from './site.ts';
import { atMost, faster, sideBySide } from './timing.ts';

const size = 1000;

/** With the API server on loopback. */
export function near(runs: number): Promise<Row[]> {
  return withSite(0, async (site) => {
    const [ours, kubectls] = await appliedAndRevised(site);
    const plan = await sideBySide(runs, {
      ours: () => site.time(lockstepPlan(ours)),
      listing: async () => site.time(await bareListing(ours, site.access)),
      kubectl: async () => site.time(await kubectlDiff(kubectls)),
    });
    const apply = await applyChanges(site, runs, ours, kubectls);
    const first = await sideBySide(runs, {
      ours: async () => site.time(lockstepApply(await site.copy(size))),
      floor: async () => site.time(await floorApply(await site.copy(size), site.access)),
    });
    return [
      faster('Plan 1,000 objects, 10 changed, against `kubectl diff --server-side`', plan.ours, plan.kubectl, 16),
      atMost('The same, against a bare loop that lists and parses them', plan.ours, plan.listing, 2.5),
      faster('Apply those 10, against `kubectl apply --server-side`', apply.ours, apply.kubectl, 7),
      atMost('First apply of 1,000 objects, against the floor', first.ours, first.floor, 1.1),
    ];
  });
}

/** The same plan against other ways to get one. OpenTofu takes minutes to set up. */
export function otherPlans(runs: number): Promise<Row[]> {
  return withSite(0, async (site) => {
    const [ours, kubectls] = await appliedAndRevised(site);
    const tofus = await site.copy(size);
    for (const verb of ['init', 'apply'] as const) await site.time(await tofu(tofus, site.access, verb));
    await revise(tofus);
    const plan = await sideBySide(runs, {
      ours: () => site.time(lockstepPlan(ours)),
      concurrent: async () => site.time(await kubectlDiff(kubectls, '--concurrency=16')),
      tofu: async () => site.time(await tofu(tofus, site.access, 'plan')),
    });
    return [
      faster('Plan those 10, against `kubectl diff --server-side --concurrency 16`', plan.ours, plan.concurrent, 4),
      faster('The same, against `tofu plan` with `kubectl_manifest`', plan.ours, plan.tofu, 15),
    ];
  });
}

/** With 20 ms added to each round trip. */
export function far(runs: number): Promise<Row[]> {
  return withSite(20, async (site) => {
    const [ours, kubectls] = [[], []];
    const fresh = async (copies) => copies[copies.push(await site.copy(size)) - 1];
    const first = await sideBySide(runs, {
      ours: async () => site.time(lockstepApply(await fresh(ours))),
      kubectl: async () => site.time(await kubectlApply(await fresh(kubectls))),
    });
    await Promise.all([ours[0], kubectls[0]].map(revise));
    const plan = await sideBySide(runs, {
      ours: () => site.time(lockstepPlan(ours[0])),
      kubectl: async () => site.time(await kubectlDiff(kubectls[0])),
    });
    const apply = await applyChanges(site, runs, ours[0], kubectls[0]);
    return [
      faster('20 ms away: plan, against `kubectl diff --server-side`', plan.ours, plan.kubectl, 30),
      faster('20 ms away: apply 10, against `kubectl apply --server-side`', apply.ours, apply.kubectl, 15),
      faster('20 ms away: first apply, against the same', first.ours, first.kubectl, 3),
    ];
  });
}

function applyChanges(site: Site, runs: number, ours, kubectls) {
  return sideBySide(runs, {
    ours: async () => site.time(lockstepApply(await revise(ours))),
    kubectl: async () => site.time(await kubectlApply(await revise(kubectls))),
  });
}

async function appliedAndRevised(site: Site) {
  const [ours, kubectls] = [await site.copy(size), await site.copy(size)];
  await site.time(lockstepApply(ours));
  await site.time(await kubectlApply(kubectls));
  return Promise.all([revise(ours), revise(kubectls)]);
}
