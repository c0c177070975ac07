import { configMap, stacksFile, yaml } from '../../sandbox/manifests.ts';
import { Distance, latencies } from './distance.ts';
import type { Site } from './site.ts';
import { Workers } from './workers.ts';

const names = Array.from({ length: 20 }, (_, index) => `settings-${index}`);

/** An overlay on a base of 20 objects, each in a file of its own. */
function stackAt(version: string) {
  const patches = [{ patch: yaml(configMap('settings-0', { version })) }];
  return {
    ...Object.fromEntries(names.map((name) => [`base/${name}.yaml`, yaml(configMap(name))])),
    'base/kustomization.yaml': yaml({ resources: names.map((name) => `${name}.yaml`) }),
    'shop/kustomization.yaml': yaml({ resources: ['../base'], patches }),
  };
}

/** `roundTrips` is the time spent waiting for answers, in GitHub's round trips. `calls` are all of the step's, to GitHub. */
export type Step = { roundTrips: number; seconds: number; calls: number };

/** `cold` workers start anew for each plan and each merge. A `single` one runs one job, which is worse than in life. */
export type WorkerKind = 'warm' | 'cold' | 'single';

/** Changes one stack by pull requests, with the jobs running as they come. */
export async function changeAtADistance(site: Site, runs: number) {
  const { github, repo, cluster, lockstep } = site;
  await repo.push({ 'lockstep.yaml': stacksFile(cluster.namespace, 'shop'), ...stackAt('first') });
  await lockstep.settle();

  const distance = new Distance();
  const start = () => distance.from(lockstep.coldServices());
  let kind: WorkerKind;
  let workers = new Workers(start);

  /** `action` makes the webhooks, and the step ends with the first request that matches. */
  async function step(action: () => Promise<unknown>, end: RegExp): Promise<Step> {
    if (kind === 'cold') workers = new Workers(start);
    github.webhooks.hold();
    await action();
    github.calls.length = 0;
    const began = performance.now();
    let took: Omit<Step, 'calls'> | undefined;
    distance.onAnswer = (request, waited) => {
      if (!end.test(request)) return;
      took ??= { roundTrips: waited / latencies.github, seconds: (performance.now() - began) / 1000 };
    };
    await github.webhooks.releaseAtOnce();
    await lockstep.settle();
    if (!took) throw new Error(`No request matched ${end}.`);
    return { ...took, calls: github.calls.length };
  }

  async function change(version: string) {
    let pull: Awaited<ReturnType<typeof repo.openPullRequest>>;
    const open = async () => {
      pull = await repo.openPullRequest(stackAt(version));
    };
    // For a minute after a push, Lockstep makes a call more to rule out that GitHub names an old tip.
    await lockstep.resync({ afterMinutes: 2 });
    const plan = await step(open, /^POST .*\/comments$/);
    const merge = await step(() => pull.merge(), /^cluster PATCH (?!.*dryRun)/);
    if (!pull.comments()[0].body.includes('Applied and healthy')) throw new Error('The change was not applied.');
    return { plan, merge };
  }

  const changes = { warm: [], cold: [], single: [] };
  site.aroundJobs((job, run, body) =>
    distance.runJob(body, () => (kind === 'single' ? run(start()) : workers.run(job, run))),
  );
  try {
    for (kind of ['single', 'cold', 'warm'] as const)
      for (let run = 0; run < runs; run++) changes[kind].push(await change(`${kind}-${run}`));
    return changes;
  } finally {
    distance.stop();
  }
}
