import type { StackDrift, TouchedField } from '../model/drift.ts';
import { keyOf, nameOf } from '../model/object.ts';
import { changeList } from './markdown/changes.ts';
import { list, page, share } from './markdown/fit.ts';
import { code, marker } from './markdown/syntax.ts';
import { causedBy, type StackChange, stacksOf, visibleChanges } from './outline.ts';
import { pathText, type Quote } from './summary.ts';
import { clip, count, few, harmless, productName } from './text.ts';

interface DriftInput {
  cluster: string;
  stacks: readonly StackDrift[];
  deployment?: string;
}

const toKeep = 'To keep a change, put it in Git, or list the field under `ignore` in `lockstep.yaml`.';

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
  const ownMarker = driftMarker(cluster, deployment);
  const body = share([
    drift.length > 0
      ? `${ownMarker}\n**${count(drift.length, 'object')} in ${count(drifted.length, 'stack')}** on ${code(cluster)} changed outside Git.`
      : `${ownMarker}\nNothing that Git declares has drifted on ${code(cluster)}, but people have added to it.`,
    drift.length > 0 ? `A stack's next apply reverts its drift. ${toKeep}` : '',
    paused.length > 0 ? `Paused, so not reverted until resumed: ${names(paused)}.` : '',
    unchecked.length > 0 ? `Could not be planned in full, so there may be more: ${names(unchecked)}.` : '',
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
    additions.map((field) => `- ${code(name)}: ${touchedText(field, code)}`),
  );
  return list(
    `#### Added by hand\n\nGit does not declare these fields, so no apply removes them. Remove each by hand. ${toKeep}`,
    lines.sort(),
    (text) => ({ text }),
    (rest) => `Not listed here: ${count(rest.length, 'more field')}.`,
  );
}

/** It gives no value, so it fits one line and holds no secret. */
function touchedText(field: TouchedField, quote: Quote): string {
  const { path, manager } = field;
  if (!path) return `${quote(nameOf(field))}, which was deleted`;
  return `${quote(pathText(path))} of ${quote(nameOf(field))}, ${manager ? `set by ${quote(manager)}` : 'which was removed'}`;
}

export function describeTouched(field: TouchedField): string {
  return touchedText(field, String);
}

export function driftNextStep({ name }: StackDrift): string {
  return `The next apply of ${code(name)} reverts it. ${toKeep}`;
}
