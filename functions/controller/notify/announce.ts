import { hash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import pMap from 'p-map';
import { messageOf, TransientError } from '../../model/errors.ts';
import type { JobKey } from '../../model/job-key.ts';
import type { EventName, StackEvent } from '../../model/notification.ts';
import { withoutUndefined } from '../../model/without-undefined.ts';
import { shorten, titleOf } from '../../report/notification.ts';
import type { Branch } from '../../store/branch.ts';
import { pushesOf, targetOf } from '../../store/branch.ts';
import type { Next, Using } from '../context.ts';
import { type Comparison, type News, newsOfProgress } from './events.ts';
import { follows, outboxName, receiversOf } from './outbox.ts';

type Context = Using<'config' | 'settings' | 'store' | 'requeue'>;

export interface Announcement {
  stack: string;
  cluster: string;
  compare: Comparison;
}

/** Runs a stack's job, and then puts whatever that changed in the outbox. */
export async function announcingStack(
  context: Context & Using<'attempt' | 'log'>,
  stack: string,
  job: () => Promise<Next>,
): Promise<Next> {
  const { config, store, attempt, log } = context;
  if (receiversOf(config).length === 0) return job();
  async function announceProgress(): Promise<void> {
    const [progress = {}, branch] = await Promise.all([store.progress.read(stack), store.branch.read()]);
    const cluster = targetOf(branch, stack)?.stacks.find(({ name }) => name === stack)?.cluster;
    if (!cluster) return;
    const compare = newsOfProgress({ stack, cluster }, progress, attempt.since);
    await announce(context, branch, [{ stack, cluster, compare }]);
  }
  // The last attempt may have died before it got to the end, and so may this one.
  if (attempt.isRepeat)
    await announceProgress().catch((error) => log.info('Nothing was announced yet', { cause: messageOf(error) }));
  return job().finally(announceProgress);
}

/** Events are stored before they count as told, so a crash can repeat one, with the same id, and never loses one. */
export async function announce(
  context: Context,
  branch: Branch | undefined,
  announcements: Announcement[],
): Promise<void> {
  const { config, settings, store, requeue } = context;
  const repository = settings.name;
  const jobs: JobKey[] = [];

  async function post({ stack, cluster, compare }: Announcement) {
    const receivers = receiversOf(config).filter((receiver) => follows(receiver, { repository, stack, cluster }));
    if (receivers.length === 0) return [];
    const tag = await store.notified.tagOf(stack);
    const before = (await store.notified.tryGet(stack)) ?? { count: 0, keys: [] };
    const { news, notified } = compare(before);
    for (const [index, each] of news.entries()) {
      for (const { name: receiver, events } of receivers) {
        const name = each.names.find((name) => events?.includes(name) ?? true);
        if (!name) continue;
        const event = eventOf(context, branch, each, { stack, cluster, name, number: before.count + index });
        await store.outbox.write(outboxName(receiver, event, each.outsideGit ? undefined : each.push), event);
        jobs.push({ kind: 'notify', receiver });
      }
    }
    const after = { ...notified, count: before.count + news.length };
    return isDeepStrictEqual(withoutUndefined(after), before) ? [] : [{ stack, tag, after }];
  }

  const changed = (await pMap(announcements, post, { concurrency: 16 })).flat();
  await requeue(jobs);
  const save = async ({ stack, tag, after }: (typeof changed)[number]) => {
    if (!(await store.notified.write(stack, after, tag)))
      throw new TransientError(`Another worker has changed ${store.notified.locate(stack)} meanwhile.`);
  };
  await pMap(changed, save, { concurrency: 16 });
}

function eventOf(
  { config, settings, store }: Context,
  branch: Branch | undefined,
  { push, after, finishedRun, title, cause, nextStep, outsideGit }: News,
  { stack, cluster, name, number }: { stack: string; cluster: string; name: EventName; number: number },
): StackEvent {
  const pullRequests = pushesOf(branch, stack)
    .filter(({ sequence }) => after < sequence && sequence <= push.sequence)
    .flatMap(({ merges }) => merges.flatMap(({ pull, stacks }) => (pull && stacks.includes(stack) ? pull.number : [])));
  const pull = pullRequests.at(-1);
  // GitHub leads from an issue's address to the pull request of that number.
  const page = outsideGit?.number ? `issues/${outsideGit.number}` : pull ? `pull/${pull}` : `commit/${push.commit}`;
  const occasion = name === 'recovered' ? number : (finishedRun ?? number);
  return {
    id: hash('sha256', [config.name, settings.name, stack, push.commit, occasion, name].join('\n')).slice(0, 32),
    event: name,
    at: new Date(store.clock.now()).toISOString(),
    repository: settings.name,
    stack,
    cluster,
    commit: push.commit,
    title: `${stack} on ${cluster}: ${title ?? titleOf[name]}`,
    cause: cause && shorten(cause),
    nextStep,
    pullRequests,
    url: `${config.github.webUrl.replace(/\/$/, '')}/${settings.name}/${page}`,
  };
}
