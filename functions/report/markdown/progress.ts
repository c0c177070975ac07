import { groupsOf } from '../../model/group-by.ts';
import type { Health, StackStatus } from '../../model/run.ts';
import { tallyDone } from '../outline.ts';
import { byUrgency } from '../status.ts';
import { capitalize, count, few, number, time } from '../text.ts';
import { destructiveChangeList } from './destructive-changes.ts';
import { list, type Section, share } from './fit.ts';
import { planSection } from './plan.ts';
import { describePause, errorsOf, findingList } from './problems.ts';
import { cellCode, code, command, commit } from './syntax.ts';
import { stackTable } from './table.ts';

/** A pull request takes commands. A commit's check has a button instead. */
type ApprovalChannel = 'comment' | 'button';

const statusWords: Record<StackStatus['status'], string> = {
  queued: 'queued',
  applying: 'applying',
  applied: 'applied',
  failed: 'failed',
  held: 'held',
  rewritten: 'held after a force-push',
  paused: 'paused',
  waiting: 'waiting',
  manual: 'ready to apply',
  off: 'off',
  superseded: 'superseded',
};

const healthWords: Record<Health, string> = {
  healthy: 'Healthy',
  unhealthy: '**Not healthy**',
  progressing: 'Still rolling out',
  unknown: 'Not checked',
};

/** Where each stack stands, why, and what a person can do about it. */
export function progressSection(unsorted: readonly StackStatus[], channel: ApprovalChannel): Section {
  const progress = byUrgency(unsorted);
  const runs = progress.flatMap((one) => ('run' in one ? { name: one.stack, ...one.run } : []));
  const held = runs.flatMap(({ name, held }) => held.map((change) => ({ stack: name, change })));
  const plans = progress.flatMap((one) => (one.status === 'manual' ? one.plan : []));
  const steps = list(
    '#### What happens next',
    progress.flatMap((one) => nextStep(one, channel) ?? []),
    (step) => ({ text: `- ${step}` }),
    (rest) => `Not shown here: the next step for ${count(rest.length, 'more stack')}.`,
  );
  const heldList = destructiveChangeList(
    '#### ⚠️ Held\n\nNo merged plan approved these, so they have not been done:',
    held,
    (rest) => `**Not named here: ${rest} held.**`,
  );
  return share([
    { section: statusTable(progress), rank: 2, floor: 3000 },
    { section: findingList('#### ❌ Errors', errorsOf(runs), 'error'), rank: 1, floor: 6000 },
    { section: heldList, rank: 0, floor: 6000 },
    { section: steps, rank: 3, floor: 3000 },
    plans.length > 0 ? '---\n\n### The plan that waits to be applied' : '',
    { section: planSection({ stacks: plans }, 'command'), rank: 4, floor: 6000 },
  ]);
}

function statusTable(progress: readonly StackStatus[]): Section {
  const healthOf = (one: StackStatus) => ('run' in one ? healthWords[one.run.health] : '');
  const counted = (words: string[]) =>
    groupsOf(words.filter(Boolean), String)
      .map((all) => `${number(all.length)} ${all[0].toLowerCase()}`)
      .join(', ');
  return stackTable(
    ['Apply', 'Health'],
    progress,
    (one) => [describeStatus(one), healthOf(one)],
    (rest) => [counted(rest.map(({ status }) => statusWords[status])), counted(rest.map(healthOf))],
  );
}

function describeStatus(progress: StackStatus): string {
  const word = capitalize(statusWords[progress.status]);
  const done = 'run' in progress && tallyDone(progress.run.applied);
  switch (progress.status) {
    case 'applied':
      return `${word}: ${done || 'nothing to change'}`;
    case 'failed':
      return `**${word}**${done ? `; ${done}` : ''}`;
    case 'held':
      return `**${word}: ${count(progress.run.held.length, 'object')}**${done ? `; ${done}` : ''}`;
    case 'waiting':
      return `${word} for ${few(progress.on, 3, cellCode)}`;
    case 'superseded':
      return `${word} by ${commit(progress.commit)}`;
    case 'off':
      return `${word}: only planned`;
    default:
      return word;
  }
}

function nextStep(progress: StackStatus, channel: ApprovalChannel): string | undefined {
  const stack = code(progress.stack);
  const act = channel === 'comment' ? `comment ${command('apply', progress.stack)}` : "press this check's button";
  switch (progress.status) {
    case 'failed': {
      const retry = progress.retryAt ? `is tried again at ${time(progress.retryAt)}` : 'has no retry scheduled';
      return `${stack} ${retry}. To try now, merge a fix or ${channel === 'comment' ? act : 're-run this check'}.`;
    }
    case 'applied':
      return progress.retryAt && `${stack} is checked again at ${time(progress.retryAt)}.`;
    case 'held':
      return `${stack} waits for a writer. To release what is shown as held, ${act}.`;
    case 'rewritten':
      return `${stack} is held because the branch was force-pushed: its tip does not descend from the last commit applied. To apply it anyway, ${act}.`;
    case 'paused':
      return describePause(progress.stack, progress.pause, channel === 'button' ? ' on a pull request' : '');
    case 'waiting':
      return `${stack} is applied once ${few(progress.on, 5, (name) => code(name))} ${progress.on.length === 1 ? 'is' : 'are'} applied and healthy.`;
    case 'manual': {
      const pulls = progress.pulls.length > 0 ? ` (${few(progress.pulls, 30, (pull) => `#${pull}`)})` : '';
      return `${stack} is applied by hand. To apply commit ${commit(progress.commit)}${pulls} and no later one, ${act}.`;
    }
    default:
      return undefined;
  }
}
