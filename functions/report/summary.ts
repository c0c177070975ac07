import { isJsonObject, type Json } from '../model/json.ts';
import { nameOf } from '../model/object.ts';
import { type Change, type FieldChange, hiddenValue, type PathStep } from '../model/plan.ts';
import { describeSetter, inline } from './diff.ts';
import type { RiskGroup } from './outline.ts';
import { clip, count, few, number } from './text.ts';

/** Marks text that came from a manifest, a user or the server, in the way that the medium needs. */
export type Quote = (data: string) => string;

const mostFields = 2;
const longestValue = 60;

/** `spec.containers[web].image`, in the syntax of lockstep.yaml's field patterns. */
export function pathText(path: readonly PathStep[]): string {
  const steps = path.map((step) => {
    if (typeof step !== 'string') return `[${typeof step === 'number' ? step : step.item}]`;
    return /^[\w-]+$/.test(step) ? `.${step}` : `[${JSON.stringify(step)}]`;
  });
  return steps.join('').replace(/^\./, '');
}

export function titleOf(change: Change): string {
  const { predecessor, name } = change;
  return predecessor ? `${nameOf({ ...change, name: predecessor })} → ${name}` : nameOf(change);
}

/** `*` stands for a namespace that varies. */
export function sharedTitle([{ change }, ...others]: RiskGroup): string {
  const varies = others.some((other) => other.change.namespace !== change.namespace);
  return nameOf(varies ? { ...change, namespace: '*' } : change);
}

export function riskHeading(changes: number): string {
  return `${count(changes, 'change deserves', 'changes deserve')} a second look`;
}

/** Marks a risk that the planned edit does not cause. */
export function riskOrigin({ cause = 'edit' }: Change): string {
  return { edit: '', drift: ' (reverts drift)', backlog: ' (from an earlier merge)' }[cause];
}

/** What a change comes to, in a few short phrases. */
export function summarize(change: Change, quote: Quote): string[] {
  const { action, fields, predecessor, successor, cause } = change;
  const whole = action === 'delete' || (action === 'create' && !predecessor);
  const setter = fields.find(({ takenFrom }) => takenFrom)?.takenFrom;
  return [
    ...(whole ? [] : describeFields(fields, quote)),
    ...(successor ? [`succeeded by ${quote(successor)}`] : []),
    ...(action === 'create' && cause === 'drift' ? ['missing from the cluster'] : []),
    ...(action === 'forget' ? ['stays in the cluster'] : []),
    ...(change.restartsPods ? ['restarts pods'] : []),
    ...(setter ? [`was ${describeSetter({ ...setter, manager: quote(setter.manager) })}`] : []),
  ];
}

export function describeTakenAlong(takesAlong: NonNullable<Change['takesAlong']>, quote: Quote): string {
  const total = takesAlong.reduce((sum, { count }) => sum + count, 0);
  const kinds = few(takesAlong, 30, ({ kind, count }) => `${number(count)} × ${quote(kind)}`);
  return `takes ${count(total, 'object')} with it: ${kinds}`;
}

/** Says what an action means where there is no diff to say it. */
export function explain({ action, fields }: Change): string[] {
  if (action === 'forget') return ['Lockstep stops managing it.'];
  if (action === 'adopt') return ['It exists already, and Lockstep starts managing it in place.'];
  return fields.length === 0 ? ['There are no fields to show.'] : [];
}

function describeFields(fields: readonly FieldChange[], quote: Quote): string[] {
  const phrases = fields.slice(0, mostFields).map((field) => describeField(field, quote));
  return fields.length > mostFields ? [...phrases, count(fields.length - mostFields, 'more field')] : phrases;
}

function describeField({ path, before, after, reordered }: FieldChange, quote: Quote): string {
  const name = clip(shortName(path), longestValue);
  if (reordered) return `${quote(name)} reordered`;
  if (after === undefined) return `${quote(name)} removed`;
  if (before === undefined) return `${quote(isBrief(after) ? `${name}: ${inline(after)}` : name)} added`;
  const [from, to] = withoutRegistry(before, after, name);
  return isBrief(from) && isBrief(to) ? quote(`${name}: ${inline(from)} → ${inline(to)}`) : `${quote(name)} changed`;
}

/** The last key, with as much before it as it takes to mean something: `image`, `env[MODE]`, `limits.cpu`. */
function shortName(path: readonly PathStep[]): string {
  const [parent, last] = [path.at(-2), path.at(-1)];
  if (last === 'value' && typeof parent === 'object') return pathText(path.slice(-3, -1));
  if (typeof last !== 'string') return pathText(path.slice(-2));
  const standsAlone = typeof parent !== 'string' || ['spec', 'data', 'metadata'].includes(parent);
  return standsAlone ? last : pathText(path.slice(-2));
}

/** An image that stays in its registry is told by its last part. */
function withoutRegistry(before: Json, after: Json, name: string): [Json, Json] {
  if (name !== 'image' || typeof before !== 'string' || typeof after !== 'string') return [before, after];
  const cut = before.lastIndexOf('/') + 1;
  const stays = before.slice(0, cut) === after.slice(0, after.lastIndexOf('/') + 1);
  return stays ? [before.slice(cut), after.slice(cut)] : [before, after];
}

function isBrief(value: Json): boolean {
  if (typeof value === 'string') return value !== hiddenValue && value.length <= longestValue && !value.includes('\n');
  return !Array.isArray(value) && !isJsonObject(value);
}
