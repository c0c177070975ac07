import { type Stack, stacksFileName } from '../config/stacks.ts';
import type { Place } from '../model/errors.ts';
import type { Path } from '../model/json.ts';
import type { Document } from './yaml/documents.ts';

const placedKeys = ['helm', 'kustomize', 'unresolved'] as const;

/** Kept beside the keys' values, since a stack whose entry only moved to another line has not changed. */
const entries = new WeakMap<object, Document['placeOf']>();

export function notePlaces(stack: Stack, placeInEntry: Document['placeOf']): void {
  for (const key of placedKeys) if (stack[key]) entries.set(stack[key], placeInEntry);
}

/** Where lockstep.yaml has a part of one of the stack's keys. */
export function placeOfKey(stack: Stack, key: (typeof placedKeys)[number], path: Path = []): Place {
  return (stack[key] && entries.get(stack[key])?.([key, ...path])) ?? { file: stacksFileName };
}
