import { hash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { type Json, type JsonObject, objectAt, valueAt } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';
import type { Entry } from '../state/stack-state.ts';
import { type Declared, leftToOthers } from './declared.ts';
import { extract } from './fields/field-set.ts';
import { leaveToOthers } from './fields/left-to-others.ts';
import { fieldsOf, isLockstep, managersOf } from './fields/managers.ts';
import type { Sensitivity } from './fields/sensitive.ts';

/** Leaves out secret values, so that state holds no hash of one. */
export function digestOf(object: JsonObject, sensitivity: Sensitivity, skipped: string[][]): string {
  const kept = without(sensitivity.mask(object), skipped);
  return hash('sha256', canonical(kept), 'base64url').slice(0, 22);
}

/** An outside edit of a field that Lockstep manages changes its value or its owner, and so this digest. */
export function liveDigestOf(declared: Declared, live: KubeObject): string {
  const ours = fieldsOf(managersOf(live).filter(isLockstep));
  // Masked first, because a pattern may pick a list's item by a position that the extract does not keep.
  const managed = ours && objectAt(extract(declared.sensitivity.mask(live), ours, null));
  return digestOf(managed ?? {}, declared.sensitivity, leftToOthers(declared));
}

/** True only if neither Git nor the cluster has moved since the last write. Such an object costs no call. */
export function isAsLastWritten(declared: Declared, live: KubeObject, { digests }: Entry): boolean {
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

// Every plan runs this over every object, twice, so it builds one string and no lists.
function canonical(value: Json | undefined): string {
  if (typeof value === 'string') return JSON.stringify(value);
  if (typeof value !== 'object' || value === null) return String(value);
  let text = '';
  if (Array.isArray(value)) {
    for (const item of value) text += `,${canonical(item)}`;
    return `[${text.slice(1)}]`;
  }
  for (const key of Object.keys(value).sort()) {
    if (value[key] !== undefined) text += `,${JSON.stringify(key)}:${canonical(value[key])}`;
  }
  return `{${text.slice(1)}}`;
}
