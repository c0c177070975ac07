import type { Receiver } from '../../config/notifications.ts';
import type { OperatorConfig } from '../../config/operator.ts';
import { matchesAny } from '../../model/field-pattern.ts';
import { groupsOf } from '../../model/group-by.ts';
import type { StackEvent } from '../../model/notification.ts';
import type { PushRef } from '../../model/run.ts';

/** A merge or a drift check with more events than this sends one summary. */
export const mostSentSingly = 3;

/** How long a summary waits for the rest of its merge: briefly if it has bad news, and longer if all went well. */
const longestWaitMs = { urgent: 2 * 60_000, routine: 15 * 60_000 };

/** An event in the outbox, as far as its name tells. So a large merge is followed with one list, and no reads. */
export interface OutboxEntry {
  name: string;
  at: number;
  /** Of the push that caused it. It is 0 for what the drift check found. */
  sequence: number;
  event: string;
  stack: string;
}

export function receiversOf({ notifications = {} }: Pick<OperatorConfig, 'notifications'>) {
  return Object.entries(notifications).map(([name, receiver]) => ({ name, ...receiver }));
}

export function follows(
  { repositories, clusters, stacks }: Receiver,
  { repository, cluster, stack }: Pick<StackEvent, 'repository' | 'cluster' | 'stack'>,
): boolean {
  const lowerCase = repositories?.map((pattern) => pattern.toLowerCase());
  return matchesAny(lowerCase, repository.toLowerCase()) && matchesAny(clusters, cluster) && matchesAny(stacks, stack);
}

export function outboxName(receiver: string, { at, event, stack }: StackEvent, push?: PushRef): string {
  return [receiver, Date.parse(at), push?.sequence ?? 0, event, stack].join('/');
}

/** The entries of each merge, and those of the drift check. The oldest come first. */
export function groupOutbox(names: string[]): [OutboxEntry, ...OutboxEntry[]][] {
  const entries = names.map((name) => {
    const [, at, sequence, event = '', stack = ''] = name.split('/');
    return { name, at: Number(at), sequence: Number(sequence), event, stack };
  });
  return groupsOf(
    entries.sort((a, b) => a.at - b.at),
    ({ sequence }) => String(sequence),
  );
}

/** Whether the events of one merge should wait for more. `stacks` are all of the merge that the receiver follows. */
export function awaitsMore(entries: OutboxEntry[], stacks: string[], unfinished: Set<string>, now: number): boolean {
  if (stacks.length <= mostSentSingly) return false;
  const heard = new Set(entries.map(({ stack }) => stack));
  const isDue = ({ at, event }: OutboxEntry) =>
    at + longestWaitMs[event === 'applied' || event === 'recovered' ? 'routine' : 'urgent'] <= now;
  return stacks.some((stack) => unfinished.has(stack) && !heard.has(stack)) && !entries.some(isDue);
}
