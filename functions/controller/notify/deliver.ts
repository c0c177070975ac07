import pMap from 'p-map';
import { timings } from '../../config/timings.ts';
import { InputError } from '../../model/errors.ts';
import type { Notification } from '../../model/notification.ts';
import { summaryOf } from '../../report/notification.ts';
import type { Store } from '../../store/store.ts';
import type { Next, Using } from '../context.ts';
import { awaitsMore, follows, groupOutbox, mostSentSingly, type OutboxEntry, receiversOf } from './outbox.ts';

const giveUpAfterMs = 48 * 3600_000;

type Context = Using<'config' | 'settings' | 'store' | 'notifier' | 'log' | 'limit'>;

/** Sends one receiver what its outbox holds, oldest first. Each receiver has its own job, so a dead one holds up no other. */
export async function deliverOutbox(context: Context, name: string): Promise<Next> {
  const { config, settings, store, log, limit } = context;
  const { clock } = store;
  const receiver = receiversOf(config).find((each) => each.name === name);
  // A stack's job stores its events before it leaves the schedule, so in this order the two lists miss none.
  const unfinished = await unfinishedStacks(store);
  const [names, branch] = await Promise.all([store.outbox.names(`${name}/`), store.branch.read()]);

  let next: Next;
  for (const entries of groupOutbox(names)) {
    if (!receiver || entries.every(({ at }) => at < clock.now() - giveUpAfterMs)) {
      log.error('Notifications were given up', { events: entries.length });
      await remove(store, entries);
      continue;
    }
    const push = branch?.pushes.find(({ sequence }) => sequence === entries[0].sequence);
    const stacks = (push?.stacks ?? []).flatMap(({ name: stack, cluster }) =>
      follows(receiver, { repository: settings.name, stack, cluster }) ? stack : [],
    );
    if (awaitsMore(entries, stacks, unfinished, clock.now())) {
      next = { requeueAt: clock.now() + timings.resyncEvery / 2 };
      continue;
    }
    for (const together of entries.length > mostSentSingly ? [entries] : entries.map((entry) => [entry])) {
      if (clock.now() > limit.deadline - timings.windDown) return { requeueAt: clock.now() };
      await send(context, name, together);
    }
  }
  return next;
}

/** The stacks that are queued, running, being retried, or waiting for another. */
async function unfinishedStacks({ schedule, clock }: Store): Promise<Set<string>> {
  const entries = (await schedule.list()).filter(({ since }) => since <= clock.now() + timings.clockSkew);
  return new Set(entries.flatMap(({ key }) => (key.kind === 'stack' ? key.stack : [])));
}

async function send({ store, notifier, log }: Context, receiver: string, entries: OutboxEntry[]): Promise<void> {
  const stored = await pMap(entries, ({ name }) => store.outbox.tryGet(name), { concurrency: 16 });
  const [first, ...more] = new Map(stored.flatMap((event) => (event ? [[event.id, event]] : []))).values();
  const notification: Notification | undefined = first && more.length > 0 ? summaryOf([first, ...more]) : first;
  try {
    if (notification) await notifier.send(receiver, notification);
  } catch (error) {
    // A message that will never be taken must not block the ones behind it.
    if (!(error instanceof InputError)) throw error;
    log.error('A notification was refused', { error: error.message });
    log.measure('Failures', 1);
  }
  await remove(store, entries);
}

async function remove(store: Store, entries: OutboxEntry[]): Promise<void> {
  await pMap(entries, ({ name }) => store.outbox.delete(name), { concurrency: 16 });
}
