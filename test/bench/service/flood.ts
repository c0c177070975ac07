import { setImmediate, setTimeout } from 'node:timers/promises';
import { configMap, stacksFile, yaml } from '../../sandbox/manifests.ts';
import type { Site } from './site.ts';

const webhooksForEachStack = 10;

/**
 * Each stack gets two pushes to the branch and a pull request, which is pushed to and then merged or left open. The
 * webhooks of a round are sent at the same time. No round waits for a job. Resyncs, which bring back what was paced,
 * start only once it is known what was lost and what the cluster holds. With `inRealTime`, GitHub's quotas hold.
 */
export async function flood(site: Site, count: number, { inRealTime = false } = {}) {
  const { github, repo, cluster, lockstep } = site;
  const names = Array.from({ length: count }, (_, index) => `app-${index}`);
  const pushed = (name, version) => ({ [`apps/${name}/pushed.yaml`]: yaml(configMap(`${name}-pushed`, { version })) });
  const proposed = (name, version) => ({
    [`apps/${name}/proposed.yaml`]: yaml(configMap(`${name}-proposed`, { version })),
  });
  await repo.push({
    'lockstep.yaml': stacksFile(cluster.namespace, { name: '{1}', path: 'apps/*' }),
    ...Object.assign({}, ...names.map((name) => pushed(name, 'first'))),
  });
  await lockstep.settle();

  const heads = new Map<number, string[]>();
  const plans: { head: string; isSuperseded: boolean }[] = [];
  const handled = new Set<string>();
  // Every plan starts with a check of its own, and a pull request has one job at a time.
  const checksOn = (number) => heads.get(number).flatMap((head) => repo.checks(head, { all: true }));
  site.aroundJobs(async ({ subject, delivery }, run) => {
    if (subject.kind !== 'pull') await run(lockstep.services);
    else {
      const superseded = heads.get(subject.number).slice(0, -1);
      const earlier = new Set(checksOn(subject.number).map(({ id }) => id));
      await run(lockstep.services);
      for (const { id, head_sha: head } of checksOn(subject.number))
        if (!earlier.has(id)) plans.push({ head, isSuperseded: superseded.includes(head) });
    }
    handled.add(delivery);
  });

  async function round(act: (name: string) => Promise<unknown>) {
    github.webhooks.hold();
    for (const name of names) {
      await act(name);
      // The stand-in's Git blocks this process, which is the service's too.
      await setImmediate();
    }
    await github.webhooks.releaseAtOnce();
  }
  const pulls = new Map();
  const isMerged = (name) => names.indexOf(name) % 2 === 0;
  const revise = async (name, version) =>
    heads.get(pulls.get(name).number).push(await pulls.get(name).push(proposed(name, version)));

  github.app.events = ['pull_request', 'push'];
  const firstDelivery = github.webhooks.deliveries.length;
  const quotas = inRealTime ? github.enforceQuotas() : undefined;
  github.calls.length = 0;
  const began = Date.now();
  await round((name) => repo.push(pushed(name, 'second')));
  await round(async (name) => {
    const pull = await repo.openPullRequest(proposed(name, 'first'));
    pulls.set(name, pull);
    heads.set(pull.number, [pull.head]);
  });
  await round((name) => revise(name, 'second'));
  await round((name) => revise(name, isMerged(name) ? 'newest' : 'third'));
  await round((name) => (isMerged(name) ? pulls.get(name).merge() : revise(name, 'newest')));
  await round((name) => repo.push(pushed(name, 'newest')));
  await lockstep.settle();

  const deliveries = github.webhooks.deliveries.slice(firstDelivery);
  if (deliveries.length !== count * webhooksForEachStack) throw new Error(`${deliveries.length} webhooks were sent.`);
  const needsJob = ({ event, payload }) => event === 'pull_request' || payload.ref === 'refs/heads/main';
  const live = await site.settings();
  const lost = deliveries.filter((each) => each.status !== 202 || (needsJob(each) && !handled.has(each.id))).length;

  const isWaiting = async () => (await lockstep.store.schedule.list()).some(({ key }) => key.kind !== 'drift');
  for (let minutes = 0; minutes < 30 && (await isWaiting()); minutes++) {
    if (inRealTime) await setTimeout(60_000 - ((Date.now() - began) % 60_000));
    await lockstep.resync({ afterMinutes: inRealTime ? 0 : 1 });
  }
  const writes = github.writes().map(({ at }) => at);
  const minutesUntil = (times: number[]) => (Math.max(...times) - began) / 60_000;
  const isPassed = ({ conclusion }) => conclusion === 'success';
  const required = names
    .filter((name) => !isMerged(name))
    .map((name) => pulls.get(name).checks({ all: true }).find(isPassed)?.completed_at);
  const isAtNewest = (name) =>
    live[`${name}-pushed`].version === 'newest' &&
    live[`${name}-proposed`]?.version === (isMerged(name) ? 'newest' : undefined);
  // The last push may take over from a merge's run.
  const isReported = (name) =>
    pulls
      .get(name)
      .comments()
      .some(({ body }) => (isMerged(name) ? /Applied and healthy in|Superseded in/ : /version: newest/).test(body));
  return {
    webhooks: deliveries.length,
    lost,
    refusals: quotas?.refusals,
    writes: writes.length,
    mostInAMinute: Math.max(...writes.map((from) => writes.filter((at) => from <= at && at < from + 60_000).length)),
    minutes: { requiredChecks: minutesUntil(required.map(Date.parse)), all: minutesUntil(writes) },
    heads: [...heads.values()].flat().length,
    plannedHeads: new Set(plans.map(({ head }) => head)).size,
    /** Plans of a commit that had been pushed over before their job began. */
    supersededPlans: plans.filter(({ isSuperseded }) => isSuperseded).length,
    atNewest: names.filter(isAtNewest).length,
    /** Pull requests that show their newest commit's plan, or how its apply ended. */
    reported: names.filter(isReported).length,
  };
}
