import { nameOf } from '../model/object.ts';
import type { StackStatus } from '../model/run.ts';
import { describePause, nameApprovers } from './markdown/problems.ts';
import { cellCode, code, command, commit } from './markdown/syntax.ts';
import { count, few, time } from './text.ts';

/** A pull request takes commands. A commit's check has a button instead. */
export type Channel = 'comment' | 'button';

type AfterApply = 'healthy' | 'unhealthy' | 'suspended' | 'unverified';
type AfterPin = 'rollingBack' | 'rollbackFailed' | 'failedAndPinned';

/** A status, with "applied" told apart by health, and "pinned" by how the rollback went. */
export type Headline = Exclude<StackStatus['status'], 'applied'> | AfterApply | AfterPin;

type StatusOf<H> = StackStatus & { status: H extends AfterApply ? 'applied' : H extends AfterPin ? 'pinned' : H };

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

const whereToComment = (channel: Channel) => (channel === 'button' ? ' on a pull request' : '');

function pinStep(status: StatusOf<'pinned'>, channel: Channel): string {
  const { stack, pin } = status;
  const who = pin.isAutomatic ? code('onFailure: rollback') : code(pin.by);
  const held = 'run' in status && status.run.held.length > 0;
  const approval = held ? ` To approve what is shown as held, ${toApprove(status, channel)}.` : '';
  return `${code(stack)} is pinned to ${commit(pin.commit)} by ${who} since ${time(pin.at)}. It stays there until a commit changes its objects, or someone comments ${command('resume', stack)}${whereToComment(channel)}.${approval}`;
}

const pinned = {
  word: 'rolled back',
  cell: (status: StatusOf<'pinned'>) =>
    `**${isReached(status) ? 'Rolled' : 'Rolling'} back to** ${commit(status.pin.commit)}`,
  nextStep: pinStep,
  waitsFor: ({ stack, pin }: StatusOf<'pinned'>) =>
    `a commit that changes it, or lockstep resume ${stack}. ${pin.by} pinned it to ${pin.commit.slice(0, 7)}`,
};

function isReached(status: StatusOf<'pinned'>): boolean {
  return 'run' in status && status.run.status !== 'applying' && status.run.status !== 'interrupted';
}

const carried = (pulls: number[]) => (pulls.length > 0 ? ` (${few(pulls, 30, (pull) => `#${pull}`)})` : '');

/** How every report words each status. The worst comes first, and a report's title names the worst that it has. */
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
  rollbackFailed: {
    ...pinned,
    stage: 'failed',
    title: 'Rollback failed in',
    word: 'rollback failed',
    cell: ({ pin }) => `**Failed to roll back to** ${commit(pin.commit)}`,
  },
  failedAndPinned: { ...pinned, stage: 'failed', title: 'Rollout failed, which set off a rollback, in' },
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
      `${code(status.stack)} waits for an approval. To approve what is shown as held, ${toApprove(status, channel)}.`,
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
  rollingBack: { ...pinned, stage: 'running', title: 'Rolling back', word: 'rolling back' },
  applying: { stage: 'running', title: 'Applying', word: 'applying' },
  queued: {
    stage: 'running',
    title: 'Queued for',
    word: 'queued',
    waitsFor: (_, commit) => `a worker, to apply ${commit}`,
  },
  pinned: { ...pinned, stage: 'needs a person', title: 'Rolled back in' },
  unapproved: {
    stage: 'needs a person',
    title: 'Waiting for an approver in',
    word: 'waiting for an approver',
    nextStep: (status, channel) =>
      `${code(status.stack)} waits for an approver. ${nameApprovers(status)} To apply commit ${commit(status.commit)}${carried(status.pulls)} and no later one, an approver must ${toApprove(status, channel)}.`,
    waitsFor: ({ approvers }, commit) =>
      `an approver (${approvers.join(', ')}), to apply ${commit} from its pull request or its check`,
  },
  manual: {
    stage: 'needs a person',
    title: 'Ready to apply by hand in',
    word: 'ready to apply',
    nextStep: (status, channel) =>
      `${code(status.stack)} is applied by hand. To apply commit ${commit(status.commit)}${carried(status.pulls)} and no later one, ${toApprove(status, channel)}.`,
    waitsFor: (_, commit) => `a person, to apply ${commit} from its pull request or its check`,
  },
  paused: {
    stage: 'needs a person',
    title: 'Paused in',
    word: 'paused',
    nextStep: ({ stack, pause, of }, channel) =>
      (of ? `${code(stack)} would adopt objects from ${code(of)}, so it waits. ` : '') +
      describePause(of ?? stack, pause, whereToComment(channel)),
    waitsFor: ({ stack, pause, of }) =>
      `lockstep resume ${of ?? stack}${pause.until ? `, or ${time(pause.until)}` : ''}${of ? ', to adopt its objects' : ''}`,
  },
  frozen: {
    stage: 'waiting',
    title: 'Frozen in',
    word: 'frozen',
    cell: ({ until }) => `Frozen until ${time(until)}`,
    nextStep: ({ stack, reason, until, of }, channel) =>
      `${code(stack)} ${of ? `would adopt objects from ${code(of)}, which ` : ''}is frozen (${code(reason)}), and waits until ${time(until)}. For a hotfix, comment ${command('apply', `${stack} --override REASON`)}${whereToComment(channel)}.`,
    waitsFor: ({ reason, until }) => `the end of a freeze (${reason}), at ${time(until)}`,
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
  if (status.status === 'pinned') {
    if ('run' in status && (status.run.status === 'failed' || status.run.health === 'unhealthy'))
      return 'rollbackFailed';
    return status.pin.isAutomatic ? 'failedAndPinned' : isReached(status) ? 'pinned' : 'rollingBack';
  }
  if (status.status !== 'applied') return status.status;
  const { health, suspended } = status.run;
  if (suspended) return 'suspended';
  return health === 'healthy' || health === 'unhealthy' ? health : 'unverified';
}

export function wordingOf(status: StackStatus): Wording<StackStatus> {
  return wordings[headlineOf(status)];
}
