import { isDeepStrictEqual } from 'node:util';
import type { Freeze } from '../config/freezes.ts';
import type { Policy } from '../config/policies.ts';
import { type Stack, serviceAccountOf } from '../config/stacks.ts';
import type { StacksFile } from '../manifests/stacks-file.ts';
import type { ControlChange } from '../model/control-change.ts';
import { matchesAny } from '../model/field-pattern.ts';
import { neighboursOf, predecessorsOf } from './predecessors.ts';

type Settings = Record<string, string | string[] | undefined>;

/** What a pull request changes about the controls, in the order in which a reviewer should read it. */
export function controlChanges(base: StacksFile, head: StacksFile): ControlChange[] {
  const changed = head.stacks.flatMap((stack) => stackChanges(stack, base, head));
  return [
    ...listChanges('freeze', base.freezes.map(freezeItem), head.freezes.map(freezeItem)),
    ...listChanges('policy', base.policies.map(policyItem), head.policies.map(policyItem)),
    ...changed.filter(({ event }) => event !== 'added'),
    ...changed.filter(({ event }) => event === 'added'),
  ];
}

interface Item {
  name: string;
  settings: Settings;
}

const freezeItem = ({ reason, ...settings }: Freeze): Item => ({ name: reason, settings });
const policyItem = ({ name, ...settings }: Policy): Item => ({ name, settings });

/** Freezes can share a reason, so items that stay as they are pair up first. */
function listChanges(of: 'freeze' | 'policy', before: Item[], after: Item[]): ControlChange[] {
  const without = (items: Item[], others: Item[]) =>
    items.filter((item) => !others.some((other) => isDeepStrictEqual(item, other)));
  const added = without(after, before);
  const earlier = without(before, after).map(({ name, settings }): ControlChange => {
    const index = added.findIndex((item) => item.name === name);
    const [successor] = index < 0 ? [] : added.splice(index, 1);
    return { of, name, event: successor ? 'changed' : 'removed', keys: differences(settings, successor?.settings) };
  });
  return [
    ...earlier.filter(({ keys }) => keys.length > 0),
    ...added.map(
      ({ name, settings }): ControlChange => ({ of, name, event: 'added', keys: differences({}, settings) }),
    ),
  ];
}

function stackChanges(stack: Stack, base: StacksFile, head: StacksFile): ControlChange[] {
  const isSuperseded = (earlier: Stack) =>
    earlier.name === stack.name ||
    !head.stacks.some(({ name, path }) => name === earlier.name && path === earlier.path);
  const replaced = predecessorsOf(stack, base.stacks, head.stacks).filter(isSuperseded);
  if (replaced.length === 0) return stack.retired ? [retirement(stack)] : newStack(stack, base);

  return replaced.flatMap((earlier): ControlChange[] => {
    if (stack.retired && !earlier.retired) return [retirement(stack, earlier)];
    const keys = differences(controlsOf(earlier, head), controlsOf(stack, base));
    const replaces = earlier.name === stack.name ? {} : { replaces: earlier.name };
    return keys.length > 0 ? [{ of: 'stack', name: stack.name, event: 'changed', ...replaces, keys }] : [];
  });
}

/** Lists only the freezes and policies that the other side has too, since a change to one of them is shown by itself. */
function controlsOf(stack: Stack, otherSide: StacksFile): Settings {
  const shared = <Rule>(own: Rule[] = [], others: Rule[]) =>
    own.filter((rule) => others.some((other) => isDeepStrictEqual(rule, other)));
  const freezes = shared(stack.freezes, otherSide.freezes).filter(({ stacks }) => matchesAny(stacks, stack.name));
  return {
    cluster: stack.cluster,
    apply: stack.apply,
    dependsOn: stack.dependsOn,
    ...identityOf(stack),
    onFailure: stack.onFailure ?? 'stay',
    drift: stack.drift,
    freezes: freezes.map(({ reason }) => reason),
    policies: shared(stack.policies, otherSide.policies).map(({ name }) => name),
  };
}

function identityOf(stack: Stack): Settings {
  return { serviceAccount: serviceAccountOf(stack), namespaces: stack.namespaces };
}

/** A new stack's identity is a grant. So is its lack of one, where other stacks are confined. */
function newStack(stack: Stack, base: StacksFile): ControlChange[] {
  const peers = [stack, ...neighboursOf(stack, base.stacks)].map(identityOf);
  const keys = Object.entries(identityOf(stack)).flatMap(([key, value]) =>
    peers.some((peer) => peer[key]) ? { key, ...(value && { after: textOf(value) }) } : [],
  );
  return keys.length > 0 ? [{ of: 'stack', name: stack.name, event: 'added', keys }] : [];
}

function retirement(stack: Stack, earlier = stack): ControlChange {
  const access = (each: Stack) => ({ cluster: each.cluster, serviceAccount: serviceAccountOf(each) });
  return { of: 'stack', name: stack.name, event: 'retired', keys: differences(access(earlier), access(stack)) };
}

function differences(earlier: Settings, later: Settings = {}): ControlChange['keys'] {
  return Object.keys({ ...earlier, ...later }).flatMap((key) => {
    const [before, after] = [textOf(earlier[key]), textOf(later[key])];
    return before === after ? [] : { key, ...(before && { before }), ...(after && { after }) };
  });
}

/** No list among the controls has an order that matters. */
function textOf(value: Settings[string]): string | undefined {
  if (!Array.isArray(value)) return value;
  return value.length > 0 ? `[${[...value].sort().join(', ')}]` : undefined;
}
