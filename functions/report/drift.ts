import type { StackDrift, TouchedField } from '../model/drift.ts';
import { groupBy } from '../model/group-by.ts';
import { keyOf, nameOf } from '../model/object.ts';
import type { PathStep } from '../model/plan.ts';
import { changeList } from './markdown/changes.ts';
import { join, list, page, share } from './markdown/fit.ts';
import { code, command, fence, marker, prose } from './markdown/syntax.ts';
import { causedBy, type StackChange, stacksOf, visibleChanges } from './outline.ts';
import { pathText, type Quote } from './summary.ts';
import { clip, count, few, harmless, productName } from './text.ts';

interface DriftInput {
  cluster: string;
  stacks: readonly StackDrift[];
  deployment?: string;
}

export const toKeepChange = 'To keep a change, put it in Git, or list the field under `ignore` in `lockstep.yaml`.';

/** What the issue's body starts with. */
export function driftMarker(cluster: string, deployment?: string): string {
  return marker('drift', [cluster, deployment]);
}

/** Holds nothing that varies from one check to the next, such as a time or an error's text, so the same drift reads the same. */
export function driftIssue({ cluster, stacks, deployment }: DriftInput): {
  marker: string;
  title: string;
  body: string;
} {
  const position = ({ stack, change }: StackChange) => `${stack} ${keyOf(change)}`;
  const drift = causedBy('drift', visibleChanges(stacks)).sort((a, b) => (position(a) < position(b) ? -1 : 1));
  const names = (list: string[]) => few(list.sort(), 20, (name) => code(name));
  const drifted = stacksOf(drift);
  const paused = stacks.flatMap(({ name, pause }) => (pause && drifted.includes(name) ? name : []));
  const unchecked = stacks.flatMap(({ name, errors }) => (errors.length > 0 ? name : []));
  const correcting = stacks.flatMap(({ name, correcting }) => (correcting?.length ? name : []));
  const ownMarker = driftMarker(cluster, deployment);
  const body = share([
    drift.length > 0
      ? `${ownMarker}\n**${count(drift.length, 'object')} in ${count(drifted.length, 'stack')}** on ${code(cluster)} changed outside Git.`
      : `${ownMarker}\nNothing that Git declares has drifted on ${code(cluster)}, but people have added to it.`,
    drift.length > 0
      ? `To put a stack back to the commit that it has applied, comment ${command('apply', drifted[0])} here${drifted.length > 1 ? ', with its name' : ''}. Its next apply reverts the drift too. ${toKeepChange}`
      : '',
    correcting.length > 0 ? `Lockstep corrects these by itself: ${names(correcting)}.` : '',
    paused.length > 0
      ? `These stacks are paused, so Lockstep reverts nothing in them until someone resumes them: ${names(paused)}.`
      : '',
    unchecked.length > 0
      ? `Lockstep could not plan these stacks in full, so they may have more drift: ${names(unchecked)}.`
      : '',
    { section: holdList(stacks), rank: 1, floor: 4000 },
    { section: fightList(stacks), rank: 0, floor: 8000 },
    { section: changeList('#### What the next apply will do', drift), rank: 0, floor: 0 },
    { section: additionList(stacks), rank: 1, floor: 8000 },
    '<sub>Lockstep keeps this issue up to date, and closes it when the drift is gone.</sub>',
  ]);
  return {
    marker: ownMarker,
    title: clip(`${productName(deployment)}: Drift in cluster ${harmless(cluster)}`, 200),
    body: page(body, 'lockstep plan').text,
  };
}

function additionList(stacks: readonly StackDrift[]) {
  const lines = stacks.flatMap(({ name, additions = [] }) =>
    additions.map((field) => `- ${code(name)}: ${describeTouched(field, code)}`),
  );
  return list(
    `#### Added by hand\n\nGit does not declare these fields, so no apply removes them. Remove each by hand. ${toKeepChange}`,
    lines.sort(),
    (text) => ({ text }),
    (rest) => `Not listed here: ${count(rest.length, 'more field')}.`,
  );
}

function holdList(stacks: readonly StackDrift[]) {
  const lines = stacks.flatMap(({ name, hold, pause }) => (hold && !pause ? `- ${code(name)}: ${prose(hold)}` : []));
  return list(
    'Not corrected yet:',
    lines.sort(),
    (text) => ({ text }),
    (rest) => `Not listed here: ${count(rest.length, 'more stack')}.`,
  );
}

function fightList(stacks: readonly StackDrift[]) {
  const fought = stacks.filter(({ fights }) => fights?.length).sort((a, b) => (a.name < b.name ? -1 : 1));
  return list(
    '#### Changes that keep coming back\n\nLockstep has reverted each of these three times, and now leaves their objects alone. Stop whatever makes the change, or leave the field to it.',
    fought,
    ({ name, fights = [] }) => {
      const lines = fights.map((field) => `- ${code(name)}: ${describeTouched(field, code)}`);
      const rules = ignoreRules(fights);
      const offer = `To leave that to others, add this to ${code(name)} in \`lockstep.yaml\`:`;
      return join([lines.join('\n'), ...(rules.length > 0 ? [offer, fence('yaml', ['ignore:', ...rules])] : [])]);
    },
    (rest) => `Not listed here: ${count(rest.length, 'more stack')}.`,
  );
}

function ignoreRules(fights: TouchedField[]): string[] {
  // A pattern picks a list's item by its name, which a port or a mount path is not.
  const asPattern = (step: PathStep) => (typeof step === 'object' && step.item.includes('/') ? { item: '*' } : step);
  return [...groupBy(fights, nameOf)].flatMap(([objects, fields]) => {
    const patterns = fields.flatMap(({ path }) => (path ? pathText(path.map(asPattern)) : []));
    return patterns.length > 0
      ? [`  - objects: ${JSON.stringify(objects)}`, `    fields: ${JSON.stringify(patterns)}`]
      : [];
  });
}

/** It gives no value, so it fits one line and holds no secret. */
export function describeTouched(field: TouchedField, quote: Quote = String): string {
  const { path, manager } = field;
  if (!path) return `${quote(nameOf(field))}, which was deleted`;
  return `${quote(pathText(path))} of ${quote(nameOf(field))}, ${manager ? `set by ${quote(manager)}` : 'which was changed or removed'}`;
}

/** For a notification, which links to the issue. */
export function driftNextStep({ name, pause, hold, fights }: StackDrift): string {
  if (pause) return `${code(name)} is paused. To revert the drift, comment ${command('resume', name)}. ${toKeepChange}`;
  if (fights?.length)
    return 'Lockstep has stopped reverting it. Stop whatever makes the change, or add the `ignore` rule that the issue offers.';
  if (hold) return `Lockstep does not revert it yet. ${prose(hold)}`;
  return `To revert it, comment ${command('apply', name)} on the issue. ${toKeepChange}`;
}
