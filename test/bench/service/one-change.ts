import { posix } from 'node:path';
import pLimit from 'p-limit';
import { resync } from '../../../functions/controller/runtime/resync.ts';
import type { Call } from '../../sandbox/fault-proxy.ts';
import { filesOf, type Member, settleFleet } from './fleet.ts';
import type { Site } from './site.ts';

/** `aws` is the requests to S3 and DynamoDB, and the jobs that were queued. */
export type Cost = { github: number; aws: number };

type Workers = 'warm' | 'cold';

interface Change {
  form: string;
  workers: Workers;
  plan: Cost;
  merge: Cost;
  /** The other stacks that kustomize built, whose state was opened, or that the plan names. */
  bystanders: string[];
  /** The plan named the stack, the cluster has the change, and the comment says so. */
  isApplied: boolean;
}

/** Changes one stack of each form among so many, by a pull request, and resyncs when there is nothing to do. */
export async function changeOneOf(site: Site, count: number, kinds: readonly Workers[]) {
  const members = await settleFleet(site, count);
  const changes: Change[] = [];
  const idle: Cost[] = [];
  for (const workers of kinds) {
    const meter = meterOn(site, workers);
    for (const member of members) changes.push({ workers, ...(await change(site, meter, member, workers)) });
    // The first resync may have pull requests to tick off.
    await meter.costOf(() => resync(meter.services()));
    idle.push(await meter.costOf(() => resync(meter.services())));
  }
  return { changes, idle };
}

async function change(site: Site, meter: ReturnType<typeof meterOn>, member: Member, version: string) {
  const { repo, lockstep } = site;
  meter.stacks.clear();
  let pull: Awaited<ReturnType<typeof repo.openPullRequest>>;
  const plan = await meter.costOf(async () => {
    pull = await repo.openPullRequest(filesOf(member, version));
  });
  const merge = await meter.costOf(() => pull.merge());

  const planned = (await lockstep.store.pulls.read(String(pull.number))).plan.stacks.map(({ name }) => name);
  const live = Object.entries(await site.settings()).filter(([name]) => name.startsWith(`${member.name}-`));
  const isApplied =
    planned.includes(member.name) &&
    live.flatMap(([, data]) => data.version ?? []).join() === version &&
    pull.comments()[0].body.includes('Applied and healthy');
  const bystanders = [...new Set([...planned, ...meter.stacks])].filter((name) => name !== member.name);
  return { form: member.form, plan, merge, bystanders, isApplied };
}

/** Runs the jobs one at a time and only once the webhooks are in, so that no race decides how many there are. */
function meterOn({ github, lockstep, s3, dynamodb, aroundJobs }: Site, workers: Workers) {
  const stacks = new Set<string>();
  const inTurn = pLimit(1);
  let [jobs, polls] = [0, 0];

  function services() {
    const given = workers === 'cold' ? lockstep.coldServices() : lockstep.services;
    const renderer = (request) => {
      stacks.add(posix.basename(request.folder));
      return given.renderer(request);
    };
    return { ...given, renderer };
  }
  aroundJobs(({ subject }, run) =>
    inTurn(async () => {
      await github.webhooks.delivered();
      const from = s3.calls.length;
      await run(services());
      jobs++;
      if (subject.kind === 'stack') polls += pollsIn(s3.calls.slice(from), subject.stack);
    }),
  );

  async function costOf(action: () => Promise<unknown>): Promise<Cost> {
    for (const calls of [github.calls, s3.calls, dynamodb.calls]) calls.length = 0;
    [jobs, polls] = [0, 0];
    await action();
    await lockstep.settle();
    for (const { path } of s3.calls) for (const [, name] of path.matchAll(/\/state\/(.+)\.json/g)) stacks.add(name);
    return { github: github.calls.length, aws: s3.calls.length - polls + dynamodb.calls.length + jobs };
  }
  return { services, costOf, stacks };
}

/** A run reads its pause twice, and then that and the branch once a second. Those count its time, and are left out. */
function pollsIn(calls: Call[], stack: string): number {
  return 2 * Math.max(0, calls.filter(({ path }) => path.includes(`/pauses/${stack}.json`)).length - 2);
}
