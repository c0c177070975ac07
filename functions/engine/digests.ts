import { hash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { formatJson, type Json, type JsonObject, objectAt, valueAt } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';
import type { InventoryEntry } from '../store/stack-state.ts';
import { type Declared, leftToOthers } from './declared.ts';
import { extract } from './fields/field-set.ts';
import { leaveToOthers } from './fields/left-to-others.ts';
import { fieldsOf, isLockstep, managersOf } from './fields/managers.ts';
import type { Sensitivity } from './fields/sensitive.ts';

/** Leaves out secret values, so that state holds no hash of one. */
export function digestOf(object: JsonObject, sensitivity: Sensitivity, skipped: string[][]): string {
  return shortHash(canonical(without(sensitivity.mask(object), skipped)));
}

/** An outside edit of a field that Lockstep manages changes its value or its owner, and so this digest. */
export function liveDigestOf(declared: Declared, live: KubeObject): string {
  // The server always writes keys in one order.
  return shortHash(formatJson(managedPartOf(declared, live)));
}

function managedPartOf(declared: Declared, live: KubeObject): JsonObject {
  const ours = fieldsOf(managersOf(live).filter(isLockstep));
  // Masked first, because a pattern may pick a list's item by a position that the extract does not keep.
  const managed = ours && objectAt(extract(declared.sensitivity.mask(live), ours, null));
  return without(managed ?? {}, leftToOthers(declared));
}

/** Whether someone has changed a field of the pod template that Lockstep manages, as `kubectl rollout undo` does. */
export function isTemplateChanged(declared: Declared, before: KubeObject, after: KubeObject): boolean {
  const templateOf = (live: KubeObject) => valueAt(managedPartOf(declared, live), 'spec', 'template');
  return (
    before.metadata.generation !== after.metadata.generation &&
    !isDeepStrictEqual(templateOf(before), templateOf(after))
  );
}

/** True only if neither Git nor the cluster has changed since the last write. Such an object costs no call. */
export function isAsLastWritten(declared: Declared, live: KubeObject, { digests }: InventoryEntry): boolean {
  return (
    digests?.manifest === declared.digest &&
    digests.live === liveDigestOf(declared, live) &&
    holdsSecretsOf(declared, live)
  );
}

export function holdsSecretsOf({ object, sensitivity, ignored }: Declared, live: KubeObject): boolean {
  const secrets = sensitivity.secretsOf(without(object, ignored));
  return secrets.every(({ path, value }) => isDeepStrictEqual(valueAt(live, ...path), value));
}

function without(object: JsonObject, patterns: string[][]): JsonObject {
  const nobody = { ours: undefined, theirs: undefined };
  return patterns.reduce((rest, steps) => objectAt(leaveToOthers(rest, undefined, nobody, steps)) ?? {}, object);
}

export function shortHash(text: string): string {
  return hash('sha256', text, 'base64url').slice(0, 22);
}

/** The same for any order of keys. Each text follows its length, which is much quicker than escaping it. */
function canonical(value: Json | undefined): string {
  if (typeof value === 'string') return `${value.length}"${value}`;
  if (typeof value !== 'object' || value === null) return `${value};`;
  let text = '';
  if (Array.isArray(value)) {
    for (const item of value) text += canonical(item);
    return `[${text}]`;
  }
  for (const key of Object.keys(value).sort()) {
    if (value[key] !== undefined) text += `${key.length}"${key}${canonical(value[key])}`;
  }
  return `{${text}}`;
}
