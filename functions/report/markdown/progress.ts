import { groupsOf } from '../../model/group-by.ts';
import { nameOf } from '../../model/object.ts';
import type { Health, HealthNotes, Run, StackStatus } from '../../model/run.ts';
import { tallyDone } from '../outline.ts';
import { byUrgency } from '../status.ts';
import { capitalize, count, number } from '../text.ts';
import type { Channel } from '../wording.ts';
import { wordingOf } from '../wording.ts';
import { destructiveChangeList } from './destructive-changes.ts';
import { list, type Section, share } from './fit.ts';
import { planSection } from './plan.ts';
import { errorsOf, problemList } from './problems.ts';
import { stackTable } from './table.ts';

const healthWords: Record<Health, string> = {
  healthy: 'Healthy',
  unhealthy: '**Not healthy**',
  progressing: 'Still rolling out',
  unknown: 'Not checked',
};

const unknownHeading = '#### Health unknown\n\nLockstep cannot tell whether these are healthy, and went on:';

/** Where each stack stands, why, and what a person can do about it. */
export function progressSection(unsorted: readonly StackStatus[], channel: Channel): Section {
  const statuses = byUrgency(unsorted);
  const runs = statuses.flatMap((one) => ('run' in one ? { name: one.stack, ...one.run } : []));
  const plans = statuses.flatMap((one) => ('plan' in one ? one.plan : []));
  const steps = list(
    '#### What happens next',
    statuses.flatMap((one) => wordingOf(one).nextStep?.(one, channel) ?? []),
    (step) => ({ text: `- ${step}` }),
    (rest) => `Not shown here: the next step for ${count(rest.length, 'more stack')}.`,
  );
  return share([
    { section: statusTable(statuses), rank: 2, floor: 3000 },
    { section: problemList('#### ❌ Errors', errorsOf(runs), 'error'), rank: 1, floor: 6000 },
    { section: heldList(statuses), rank: 0, floor: 6000 },
    { section: noteList('#### Suspended', runs, 'suspended'), rank: 3, floor: 1500 },
    { section: noteList(unknownHeading, runs, 'unknownHealth'), rank: 3, floor: 1500 },
    { section: steps, rank: 3, floor: 3000 },
    plans.length > 0 ? '---\n\n### The plan that waits to be applied' : '',
    { section: planSection({ stacks: plans }, 'command'), rank: 4, floor: 6000 },
  ]);
}

export function heldList(statuses: readonly StackStatus[]): Section {
  return destructiveChangeList(
    '#### ⚠️ Held\n\nNo merged plan approved these, so they have not been done:',
    statuses.flatMap((one) => ('run' in one ? one.run.held.map((change) => ({ stack: one.stack, change })) : [])),
    (rest) => `**Not named here: ${rest} held.**`,
  );
}

function noteList(heading: string, runs: (Run & { name: string })[], which: keyof HealthNotes): Section {
  const problems = runs.flatMap((run) =>
    (run[which] ?? []).map((note) => ({ stack: run.name, object: nameOf(note), message: capitalize(note.reason) })),
  );
  return problemList(heading, problems, 'reason');
}

function describeHealth({ health, unknownHealth, suspended }: Run): string {
  return suspended ? 'Suspended' : unknownHealth ? 'Unknown' : healthWords[health];
}

function statusTable(statuses: readonly StackStatus[]): Section {
  const healthOf = (one: StackStatus) => ('run' in one ? describeHealth(one.run) : '');
  const counted = (words: string[]) =>
    groupsOf(words.filter(Boolean), String)
      .map((all) => `${number(all.length)} ${all[0].toLowerCase()}`)
      .join(', ');
  return stackTable(
    ['Apply', 'Health'],
    statuses,
    (one) => [describeStatus(one), healthOf(one)],
    (rest) => [counted(rest.map((one) => wordingOf(one).word)), counted(rest.map(healthOf))],
  );
}

function describeStatus(status: StackStatus): string {
  const { word, cell } = wordingOf(status);
  const done = 'run' in status && tallyDone(status.run.applied);
  if (status.status === 'applied') return `Applied: ${done || 'nothing to change'}`;
  return [cell?.(status) ?? capitalize(word), done].filter(Boolean).join('; ');
}
