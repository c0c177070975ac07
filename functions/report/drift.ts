import { keyOf } from '../model/object.ts';
import type { StackPlan } from '../model/plan.ts';
import { changeList } from './markdown/changes.ts';
import { page, share } from './markdown/fit.ts';
import { code, marker } from './markdown/syntax.ts';
import { causedBy, type StackChange, stacksOf, visibleChanges } from './outline.ts';
import { clip, count, few, harmless, productName } from './text.ts';

interface DriftInput {
  cluster: string;
  stacks: readonly StackPlan[];
  deployment?: string;
}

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
    `${ownMarker}\n**${count(drift.length, 'object')} in ${count(drifted.length, 'stack')}** on ${code(cluster)} changed outside Git.`,
    "A stack's next apply reverts its drift. To keep a change, put it in Git, or list the field under `ignore` in `lockstep.yaml`.",
    paused.length > 0 ? `Paused, so not reverted until resumed: ${names(paused)}.` : '',
    unchecked.length > 0 ? `Could not be planned in full, so there may be more: ${names(unchecked)}.` : '',
    { section: changeList('#### What the next apply will do', drift), rank: 0, floor: 0 },
    '<sub>Lockstep keeps this issue up to date, and closes it when the drift is gone.</sub>',
  ]);
  return {
    marker: ownMarker,
    title: clip(`${productName(deployment)}: Drift in cluster ${harmless(cluster)}`, 200),
    body: page(body, 'lockstep plan').text,
  };
}
