import { nameOf } from '../model/object.ts';
import type { StackStatus } from '../model/run.ts';
import { describePause } from './markdown/problems.ts';
import { cellCode, code, command, commit } from './markdown/syntax.ts';
import { count, few, time } from './text.ts';

/** A pull request takes commands. A commit's check has a button instead. */
export type Channel = 'comment' | 'button';

/** A status, with "applied" told apart by health. */
export type Headline = Exclude<StackStatus['status'], 'applied'> | 'healthy' | 'unhealthy' | 'suspended' | 'unverified';

type StatusOf<H> = StackStatus & { status: H extends StackStatus['status'] ? H : 'applied' };

interface Wording<Status> {
  /** Decides the check's conclusion and the deployment's state. */
  stage: 'running' | 'failed' | 'needs a person' | 'waiting' | 'done' | 'dropped';
  /** A number of stacks follows it. */
  title: string;
  word: string;
  /** For the table's cell, where the word does not say enough. In Markdown. */
  cell?(status: Status): string;
  /** What happens next, as a sentence in Markdown. */
  nextStep?(status: Status, channel: Channel): string | undefined;
  /** Completes "Waits for:" in `lockstep status`. */
  waitsFor?(status: Status, commit: string): string | undefined;
}

const toApprove = ({ stack }: StackStatus, channel: Channel) =>
  channel === 'comment' ? `comment ${command('apply', stack)}` : "press this check's button";

const nextTry = ({ retryAt }: { retryAt?: string }, commit: string) =>
  retryAt && `the next try of ${commit}, at ${time(retryAt)}`;

/** How every report words each status. The worst comes first, and speaks for all stacks of a report. */
export const wordings: { [H in Headline]: Wording<StatusOf<H>> } = {
  failed: {
    stage: 'failed',
    title: 'Apply failed in',
    word: 'failed',
    cell: () => '**Failed**',
    nextStep(status, channel) {
      const retry = status.retryAt ? `is tried again at ${time(status.retryAt)}` : 'has no retry scheduled';
      const now = channel === 'comment' ? toApprove(status, channel) : 're-run this check';
      return `${code(status.stack)} ${retry}. To try now, merge a fix or ${now}.`;
    },
    waitsFor: nextTry,
  },
  unhealthy: {
    stage: 'failed',
    title: 'Applied but not healthy in',
    word: 'applied',
    nextStep: ({ stack, retryAt }) => retryAt && `${code(stack)} is checked again at ${time(retryAt)}.`,
    waitsFor: nextTry,
  },
  held: {
    stage: 'needs a person',
    title: 'Held for approval in',
    word: 'held',
    cell: ({ run }) => `**Held: ${count(run.held.length, 'object')}**`,
    nextStep: (status, channel) =>
      `${code(status.stack)} waits for a writer. To approve what is shown as held, ${toApprove(status, channel)}.`,
    waitsFor: ({ run }, commit) =>
      `a person, to approve ${count(run.held.length, 'delete or replace', 'deletes or replaces')} on the check of ${commit}`,
  },
  rewritten: {
    stage: 'needs a person',
    title: 'Held after a force-push in',
    word: 'held after a force-push',
    nextStep: (status, channel) =>
      `${code(status.stack)} is held because the branch was force-pushed: its tip does not descend from the last commit applied. To apply it anyway, ${toApprove(status, channel)}.`,
    waitsFor: (_, commit) => `a person, to approve ${commit} on its check after a force-push`,
  },
  applying: { stage: 'running', title: 'Applying', word: 'applying' },
  queued: {
    stage: 'running',
    title: 'Queued for',
    word: 'queued',
    waitsFor: (_, commit) => `a worker, to apply ${commit}`,
  },
  manual: {
    stage: 'needs a person',
    title: 'Ready to apply by hand in',
    word: 'ready to apply',
    nextStep(status, channel) {
      const pulls = status.pulls.length > 0 ? ` (${few(status.pulls, 30, (pull) => `#${pull}`)})` : '';
      return `${code(status.stack)} is applied by hand. To apply commit ${commit(status.commit)}${pulls} and no later one, ${toApprove(status, channel)}.`;
    },
    waitsFor: (_, commit) => `a person, to apply ${commit} from its pull request or its check`,
  },
  paused: {
    stage: 'needs a person',
    title: 'Paused in',
    word: 'paused',
    nextStep: ({ stack, pause }, channel) =>
      describePause(stack, pause, channel === 'button' ? ' on a pull request' : ''),
    waitsFor: ({ stack }) => `lockstep resume ${stack}`,
  },
  suspended: {
    stage: 'waiting',
    title: 'Rollout suspended in',
    word: 'suspended',
    nextStep: ({ stack }) =>
      `${code(stack)} goes on once a person resumes or promotes what is suspended. Lockstep checks every minute.`,
    waitsFor: ({ run }) => `a person, to resume or promote ${few(run.suspended ?? [], 3, nameOf)}`,
  },
  waiting: {
    stage: 'waiting',
    title: 'Waiting for other stacks in',
    word: 'waiting',
    cell: ({ on }) => `Waiting for ${few(on, 3, cellCode)}`,
    nextStep: ({ stack, on }) =>
      `${code(stack)} is applied once ${few(on, 5, (name) => code(name))} ${on.length === 1 ? 'is' : 'are'} applied and healthy.`,
    waitsFor: ({ on }, commit) => `${on.join(', ')}, to be applied and healthy at ${commit}`,
  },
  unverified: { stage: 'done', title: 'Applied, health not confirmed, in', word: 'applied' },
  healthy: { stage: 'done', title: 'Applied and healthy in', word: 'applied' },
  superseded: {
    stage: 'dropped',
    title: 'Superseded in',
    word: 'superseded',
    cell: (status) => `Superseded by ${commit(status.commit)}`,
  },
  off: { stage: 'dropped', title: 'Apply is off in', word: 'off', cell: () => 'Off: only planned' },
};

export function headlineOf(status: StackStatus): Headline {
  if (status.status !== 'applied') return status.status;
  const { health, suspended } = status.run;
  if (suspended) return 'suspended';
  return health === 'healthy' || health === 'unhealthy' ? health : 'unverified';
}

export function wordingOf(status: StackStatus): Wording<StackStatus> {
  return wordings[headlineOf(status)];
}
