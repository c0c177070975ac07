import type { Stack } from '../config/stacks.ts';
import type { Problem } from '../model/errors.ts';
import { placeOfKey } from './stack-places.ts';

const remedy = 'Settle this in the stack, and then remove it from the list under unresolved.';

/** They are no errors of the rendering, so the stack's objects count as declared and its siblings go on as usual. */
export function unresolvedProblems(stack: Stack): Problem[] {
  return (stack.unresolved ?? []).map((sentence, index) => ({
    message: `Unresolved: ${sentence.trim().replace(/[^.!?]$/, '$&.')} ${remedy}`,
    ...placeOfKey(stack, 'unresolved', [index]),
  }));
}
