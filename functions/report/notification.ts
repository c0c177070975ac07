import { hash } from 'node:crypto';
import { groupsOf } from '../model/group-by.ts';
import { type EventName, eventName, type StackEvent, type Summary } from '../model/notification.ts';
import { nameOf } from '../model/object.ts';
import type { Audit, Run, StackStatus } from '../model/run.ts';
import { command } from './markdown/syntax.ts';
import { capitalize, clip, count, few, harmless, number } from './text.ts';
import { wordingOf } from './wording.ts';

const mostLines = 5;
const longestLine = 500;

export const titleOf: Record<EventName, string> = {
  failed: 'apply failed',
  unhealthy: 'unhealthy',
  waiting: 'waiting for a person',
  overridden: 'overridden',
  'rolled-back': 'rolled back',
  drifted: 'drifted',
  recovered: 'recovered',
  applied: 'applied',
};

/** A cause of a length that people read in a chat. */
export function shorten(cause: string): string {
  const lines = cause.split('\n');
  const shown = lines.slice(0, mostLines).map((line) => clip(harmless(line), longestLine));
  return [...shown, ...(lines.length > mostLines ? [`And ${number(lines.length - mostLines)} more.`] : [])].join('\n');
}

export function describeApplied({ by, applied, health }: Run): string {
  const changed = Object.values(applied).reduce((sum, each) => sum + each, 0);
  const state = health === 'healthy' ? 'It is healthy.' : 'Its health is not confirmed.';
  return `Applied for ${by}, with ${count(changed, 'object')} changed. ${state}`;
}

export function describeOverride({ by, reason, passed }: NonNullable<Audit['override']>): string {
  return `${by} overrode ${passed.join(' and ')}: ${reason}`;
}

export function describeRollback(stack: string, { commit = '' }: Run, { by, from }: NonNullable<Audit['rollback']>) {
  return {
    cause: `${by} rolled it back from ${from.slice(0, 7)} to ${commit.slice(0, 7)}.`,
    nextStep: `It stays there until you merge a fix, or comment ${command('resume', stack)}.`,
  };
}

export function describeWait(status: StackStatus): string {
  if (status.status === 'held')
    return `Not yet approved: ${few(status.run.held, 5, (change) => `${change.action} ${nameOf(change)}`)}.`;
  if (status.status === 'applied') return `Suspended: ${few(status.run.suspended ?? [], 5, nameOf)}.`;
  return `${capitalize(wordingOf(status).word)}.`;
}

export function summaryOf(unsorted: [StackEvent, ...StackEvent[]]): Summary {
  const rank = ({ event }: StackEvent) => eventName.options.indexOf(event);
  const events = unsorted.toSorted((a, b) => rank(a) - rank(b));
  const stacksIn = (some: StackEvent[]) => new Set(some.map(({ stack }) => stack)).size;
  const counts = groupsOf(events, ({ event }) => event).map(
    (alike) => `${titleOf[alike[0].event]} in ${count(stacksIn(alike), 'stack')}`,
  );
  return {
    id: hash('sha256', events.map(({ id }) => id).join()).slice(0, 32),
    event: 'summary',
    repository: unsorted[0].repository,
    title: capitalize(counts.join(', ')),
    events,
  };
}
