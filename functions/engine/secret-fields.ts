import * as z from 'zod';
import type { FieldRule } from '../config/stacks.ts';
import { annotationOf } from '../model/annotations.ts';
import { findFields } from '../model/field-pattern.ts';
import { groupBy } from '../model/group-by.ts';
import { leaves, valueAt } from '../model/json.ts';
import { type KubeObject, keyOf, type Manifest, type ObjectId } from '../model/object.ts';
import type { StackState } from '../store/stack-state.ts';
import { contentOf } from './fields/content.ts';
import { quotingFields } from './fields/quoting.ts';
import { decryptedPatterns, distinctPatterns, Sensitivity } from './fields/sensitive.ts';
import { secretFieldsAnnotation } from './owner-labels.ts';

// What was once secret in an object stays masked until the cluster no longer holds it. This file alone decides that.
// State records where each object holds secret values. An object that leaves state takes that record along in an annotation.

const patternList = z.array(z.array(z.string()));

interface Sources {
  /** The `sensitive` rules that hold now, and any that held when the object was last applied. */
  rules: FieldRule[];
  /** What state says of the object: its entry, its pending write, and the entry of the stack that owns it. */
  records: ({ secretFields?: string[][] } | undefined)[];
  /** As it is declared now, and on a pull request's base branch. */
  manifests: (Manifest | undefined)[];
  live: KubeObject | undefined;
  /** Whether a text holds a value of a Secret that the stack's chart looked up. */
  quotesSecret?(text: string): boolean;
}

/** Which values of a live object, and of whatever it is compared with, are secret. */
export function sensitivityOf(id: ObjectId, { rules, records, manifests, live, quotesSecret }: Sources): Sensitivity {
  const patterns = distinctPatterns(
    ...records.map((record) => record?.secretFields),
    ...manifests.map((manifest) => manifest && decryptedPatterns(manifest)),
    live && leftOn(live),
    live && quotesSecret && quotingFields(live, quotesSecret),
  );
  return new Sensitivity(id, rules, patterns ?? []);
}

/** What to record after a write: the fields that are declared as secret, and those whose secret value is still there. */
export function secretFieldsAfter(
  declared: Sensitivity,
  before: { sensitivity: Sensitivity; object: KubeObject } | undefined,
  after: KubeObject,
): string[][] | undefined {
  const valuesIn = (object: KubeObject, steps: string[]) =>
    findFields(object, steps).flatMap((path) => leaves(valueAt(object, ...path)).map(({ value }) => value));
  const lasting = before?.sensitivity.fieldsIn(before.object)?.filter((steps) => {
    const old = new Set(valuesIn(before.object, steps));
    return valuesIn(after, steps).some((value) => old.has(value));
  });
  // A value can also move to another field, as when a variable is renamed.
  const held = new Set([
    ...declared.secretsOf(after).map(({ value }) => value),
    ...(lasting ?? []).flatMap((steps) => valuesIn(after, steps)),
  ]);
  const moved = before?.sensitivity.copiesIn(contentOf(after), before.object).filter(({ value }) => !held.has(value));
  const elsewhere = moved?.length ? decryptedPatterns({ object: after, decrypted: moved.map(({ path }) => path) }) : [];
  return distinctPatterns(declared.fieldsIn(after), lasting, elsewhere);
}

/** By key, what a state knows of secret fields. A pending write counts, because it may have landed. */
export function recordedSecretFields({
  objects,
  pending,
}: Pick<StackState, 'objects' | 'pending'>): Map<string, string[][] | undefined> {
  const byKey = [...groupBy([...objects, ...pending], keyOf)];
  return new Map(
    byKey.map(([key, records]) => [key, distinctPatterns(...records.map(({ secretFields }) => secretFields))]),
  );
}

function leftOn(live: KubeObject): string[][] | undefined {
  const text = annotationOf(live, secretFieldsAnnotation);
  try {
    return text ? patternList.parse(JSON.parse(text)) : undefined;
  } catch {
    return undefined;
  }
}
