import type { Problem } from '../../model/errors.ts';
import type { StackPlan } from '../../model/plan.ts';
import { holdsBesidesPause } from '../holds.ts';
import { causedBy, isDangerous, type StackChange, tally, visibleChanges } from '../outline.ts';
import { count, number } from '../text.ts';
import { changeList } from './changes.ts';
import { destructiveChangeList } from './destructive-changes.ts';
import { list, type Section, share } from './fit.ts';
import { describePause, errorsOf, problemList, warningsOf } from './problems.ts';
import { riskList } from './risks.ts';
import { stackTable } from './table.ts';

type PlannedStack = StackPlan & { optional?: true; apply?: 'auto' | 'manual' | 'off' };

interface Plan {
  stacks: readonly PlannedStack[];
  errors?: readonly Problem[];
  warnings?: readonly string[];
}

/** Only a pull request's own plan can be approved by merging. */
type Occasion = 'pull request' | 'command';

export function isExcused({ optional, unreachable }: PlannedStack): boolean {
  return Boolean(optional && unreachable);
}

export function hasFailed(stack: PlannedStack): boolean {
  return stack.errors.length > 0 && !isExcused(stack);
}

export function needsRetry(stack: PlannedStack): boolean {
  return hasFailed(stack) && stack.retryable === true;
}

/** The risks, the intro, the table, what is wrong, what is dangerous, and the diffs by cause. */
export function planSection({ stacks, errors = [], warnings = [] }: Plan, occasion: Occasion, intro = ''): Section {
  const changes = visibleChanges(stacks);
  const failures = [...errors, ...errorsOf(stacks.filter(hasFailed))];
  const excused = errorsOf(stacks.filter(isExcused));
  const cautions = [...warnings.map((message) => ({ message })), ...warningsOf(stacks)];
  const pauses = list(
    '#### Paused',
    stacks.flatMap(({ name, pause }) => (pause ? { name, pause } : [])),
    ({ name, pause }) => ({ text: `- ${describePause(name, pause)}` }),
    (rest) => `Not shown here: ${count(rest.length, 'more paused stack')}.`,
  );
  const holds = stacks
    .filter(({ apply }) => apply !== 'off')
    .flatMap((stack) => holdsBesidesPause(stack).map(({ reason }) => ({ message: reason, stack: stack.name })));
  const notReached =
    '#### Not reached\n\nOptional stacks whose cluster could not be reached. What would change there is unknown.';
  return share([
    { section: riskList(changes), rank: 1, floor: 5000 },
    intro,
    { section: planTable(stacks), rank: 2, floor: 2500 },
    { section: problemList('#### ❌ Errors', failures, 'error'), rank: 1, floor: 6000 },
    { section: dangerSection(changes, occasion), rank: 0, floor: 6000 },
    { section: problemList(notReached, excused, 'error'), rank: 3, floor: 1500 },
    { section: problemList('#### What will hold this after the merge', holds, 'reason'), rank: 3, floor: 2000 },
    { section: pauses, rank: 3, floor: 1500 },
    {
      section: share([
        { section: problemList('#### Warnings', cautions, 'warning'), rank: 1, floor: 10_000 },
        { section: diffSection(changes, occasion), rank: 0, floor: 0 },
      ]),
      rank: 4,
      floor: 2000,
    },
  ]);
}

function dangerSection(changes: readonly StackChange[], occasion: Occasion): Section {
  const dangerous = changes.filter(({ change }) => isDangerous(change));
  if (dangerous.length === 0) return () => ({ text: '' });
  const heading = '#### ⚠️ Deletes and replaces';
  const unnamed = (rest: string) => `**Not named here: ${rest} to delete or replace.**`;
  if (occasion === 'command') return destructiveChangeList(heading, dangerous, unnamed);

  const own = dangerous.filter(({ change }) => change.cause === 'edit');
  const others = dangerous.filter(({ change }) => change.cause !== 'edit');
  const unapproved = (rest: string) =>
    `${unnamed(rest)} Merging does not approve what is not named, so it will be held.`;
  const heldIntro =
    'Not caused by this pull request, so merging does not approve these. They will be held, unless an earlier merge approved them:';
  return share([
    heading,
    { section: destructiveChangeList('Merging approves these:', own, unapproved), rank: 0, floor: 2000 },
    { section: destructiveChangeList(heldIntro, others, unnamed), rank: 1, floor: 2000 },
  ]);
}

function diffSection(changes: readonly StackChange[], occasion: Occasion): Section {
  const [edits, drift, backlog] = [causedBy('edit', changes), causedBy('drift', changes), causedBy('backlog', changes)];
  const driftHeading =
    '#### Drift that will be reverted\n\nThe cluster was changed outside Git. To keep a change, put it in Git.';
  if (occasion === 'command') {
    return share([
      { section: changeList('#### Changes from Git', [...edits, ...backlog]), rank: 0, floor: 12_000 },
      { section: changeList(driftHeading, drift), rank: 1, floor: 12_000 },
    ]);
  }
  return share([
    { section: changeList('#### Changed by this pull request', edits), rank: 0, floor: 12_000 },
    { section: changeList(driftHeading, drift), rank: 1, floor: 12_000 },
    { section: changeList('#### Earlier merges, not yet applied', backlog), rank: 2, floor: 6000 },
  ]);
}

/** The stacks that need a look come first. */
function planTable(stacks: readonly PlannedStack[]): Section {
  const rows = stacks.map((plan) => {
    const changes = visibleChanges([plan]);
    const concerns = [hasFailed(plan), changes.some(({ change }) => isDangerous(change)), changes.length > 0, true];
    return { stack: plan.name, cluster: plan.cluster, plan, changes, order: concerns.indexOf(true) };
  });
  return stackTable(
    ['Plan'],
    rows.sort((a, b) => a.order - b.order),
    ({ plan, changes }) => [describeStack(plan, changes)],
    (rest) => {
      const failed = rest.filter(({ plan }) => hasFailed(plan)).length;
      const facts = [
        failed > 0 && `**${number(failed)} with errors**`,
        boldTally(rest.flatMap(({ changes }) => changes)),
      ];
      return [facts.filter(Boolean).join('; ') || 'No changes found'];
    },
  );
}

function describeStack(stack: PlannedStack, changes: readonly StackChange[]): string {
  const facts = [
    hasFailed(stack) && `**${stack.unreachable ? 'Not reached' : count(stack.errors.length, 'error')}**`,
    isExcused(stack) && 'Not reached (optional)',
    boldTally(changes) || (stack.errors.length === 0 && 'No changes'),
    stack.pause && 'paused',
    stack.apply === 'manual' && 'applied on command, not on merge',
    stack.apply === 'off' && 'only planned, as apply is off',
  ];
  return facts.filter(Boolean).join('; ');
}

function boldTally(changes: readonly StackChange[]): string {
  return tally(changes).replace(/[\d,]+ to (replace|delete)/g, '**$&**');
}
