import { isDeepStrictEqual } from 'node:util';
import type { TouchedField } from '../../model/drift.ts';
import { findFields } from '../../model/field-pattern.ts';
import { isJsonObject, type Json, objectAt, type Path, textAt, valueAt } from '../../model/json.ts';
import type { PathStep } from '../../model/plan.ts';
import { leftToOthers } from '../declared.ts';
import { contentOf } from '../fields/content.ts';
import { belowItem, type FieldSet, isWhole } from '../fields/field-set.ts';
import { fieldsOf, isLockstep, managersOf } from '../fields/managers.ts';
import { counterpart } from '../fields/pairs.ts';
import type { ObservedObject } from './observe.ts';

// The server records which program wrote a field, and not which person. A console in a browser goes by the browser's name. `kubectl rollout` only
// restarts, pauses or undoes.
const toolsOfPeople = /^(kubectl(?!-rollout)(-.+)?|oc|k9s|dashboard|headlamp|Mozilla)$/i;

interface Versions {
  live: Json | undefined;
  declared: Json | undefined;
  /** What Lockstep owns of it. */
  ours: FieldSet | undefined;
}

/** The fields that a person has added and Git does not declare. They come without values, since any may be a secret. */
export function additionsIn(observed: ObservedObject): TouchedField[] {
  const { declared, sensitivity } = observed;
  if (observed.found !== 'ours' || !declared || declared.hook) return [];
  const live = observed.live.object;
  const managers = managersOf(live);
  const people = managers.filter(({ name, subresource }) => !subresource && toolsOfPeople.test(name));
  if (people.length === 0) return [];
  const versions = { live: contentOf(live), declared: declared.object, ours: fieldsOf(managers.filter(isLockstep)) };
  const ignored = leftToOthers(declared).flatMap((steps) => findFields(live, steps));
  // An added item is named as a whole, so a rule for a field in it covers it too.
  const isIgnored = (path: Path) =>
    ignored.some((other) => isDeepStrictEqual(path.slice(0, other.length), other.slice(0, path.length)));
  const masked = sensitivity.mask(live);
  return people.flatMap(({ name: manager, fields }) =>
    undeclared(fields, versions, [])
      .filter((path) => !isIgnored(path))
      .map((path) => ({ ...declared.id, path: withItemNames(masked, path), manager })),
  );
}

/** Goes down to single keys of a map, and to whole items of a list. */
function undeclared(set: FieldSet, { live, declared, ours }: Versions, path: Path): Path[] {
  if (live === undefined) return [];
  if (isWhole(set)) return declared === undefined && !ours ? [path] : [];
  if (Array.isArray(live)) {
    return live.flatMap((item, index) => {
      const [theirs, own] = [belowItem(set, item), belowItem(ours, item)];
      if (!theirs) return [];
      const paired = own || textAt(item, 'name') ? counterpart(item, index, declared) : undefined;
      if (!own && paired === undefined) return [[...path, index]];
      return undeclared(theirs, { live: item, declared: paired, ours: own }, [...path, index]);
    });
  }
  return Object.entries(isJsonObject(live) ? live : {}).flatMap(([key, value]) => {
    const theirs = objectAt(set, `f:${key}`);
    const below = { live: value, declared: valueAt(declared, key), ours: objectAt(ours, `f:${key}`) };
    return theirs ? undeclared(theirs, below, [...path, key]) : [];
  });
}

function withItemNames(object: Json, path: Path): PathStep[] {
  return path.map((step, depth) => {
    const item = typeof step === 'number' && textAt(object, ...path.slice(0, depth + 1), 'name');
    return item ? { item } : step;
  });
}
