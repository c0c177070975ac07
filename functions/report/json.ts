import type { ControlChange } from '../model/control-change.ts';
import { formatJson } from '../model/json.ts';
import type { Change, StackPlan } from '../model/plan.ts';
import type { HealthNote, Result, StackResult } from '../model/run.ts';
import { pathText } from './summary.ts';

/** What `--json` prints. Scripts rely on it, so each key is picked here and none leaks in from the model. */
export function planJson(stacks: readonly (StackPlan | StackResult)[], controls?: readonly ControlChange[]): string {
  return jsonText({ controls: controls?.map(controlDocument), stacks: stacks.map(stackDocument) });
}

/** JSON for a terminal. Whatever could move a cursor, hide text or turn it around is escaped, and parses as it was. */
export function jsonText(value: unknown): string {
  const escaped = (unit: string) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return formatJson(value, 2).replace(/(?!\n)[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (found) =>
    found.split('').map(escaped).join(''),
  );
}

function stackDocument(stack: StackPlan | StackResult) {
  const { name, cluster, changes, errors, warnings, pause } = stack;
  return {
    name,
    cluster,
    changes: changes.map(changeDocument),
    errors: errors.map(({ message, file, line }) => ({ message, file, line })),
    warnings,
    pause: pause && { by: pause.by, reason: pause.reason, at: pause.at, until: pause.until },
    holds: stack.holds?.map(({ gate, reason }) => ({ gate, reason })),
    health: 'health' in stack ? stack.health : undefined,
    unknownHealth: 'health' in stack ? stack.unknownHealth?.map(noteDocument) : undefined,
    suspended: 'health' in stack ? stack.suspended?.map(noteDocument) : undefined,
  };
}

function controlDocument({ of, name, event, replaces, keys }: ControlChange) {
  return { of, name, event, replaces, keys: keys.map(({ key, before, after }) => ({ key, before, after })) };
}

function noteDocument({ group, kind, namespace, name, reason }: HealthNote) {
  return { group, kind, namespace, name, reason };
}

function changeDocument(change: Change & { result?: Result }) {
  const { group, kind, namespace, name, action, result, cause, notes, warnings, risks = [], takesAlong } = change;
  const fields = change.fields.map(({ path, before, after, reordered, cause }) => ({
    path: pathText(path),
    before,
    after,
    reordered,
    cause,
  }));
  return { group, kind, namespace, name, action, result, cause, risks, fields, notes, warnings, takesAlong };
}
