import type { Freeze } from '../config/freezes.ts';
import { type Stack, stack as stackSchema, stacksFile } from '../config/stacks.ts';
import type { Problem } from '../model/errors.ts';
import { matchesAny } from '../model/field-pattern.ts';
import { valueAt } from '../model/json.ts';
import type { Declared } from './stack-dependencies.ts';
import { settleIdentity } from './stack-identity.ts';
import type { Document } from './yaml/documents.ts';

export function withFreezes(stack: Stack, all: Freeze[] = []): Stack {
  const freezes = all.filter(({ clusters }) => matchesAny(clusters, stack.cluster));
  return freezes.length > 0 ? { ...stack, freezes } : stack;
}

/** A retired stack is one that declares nothing, so its deletes are planned, approved and held like any others. */
export function retiredStacks({ value, placeOf }: Document, declared: Declared[], problems: Problem[]): Stack[] {
  const entries = stacksFile.shape.retired.safeParse(valueAt(value, 'retired')).data ?? [];
  const taken = new Set(declared.map(({ stack }) => stack.name.toLowerCase()));
  return entries.map((entry, index) => {
    const complain = (key: string, cause: string) =>
      problems.push({ message: `${key}: ${cause}`, ...placeOf(['retired', index, key]) });
    if (taken.has(entry.name.toLowerCase()))
      complain(
        'name',
        `"${entry.name}" is declared as well. To retire it, remove its entry or its folder, and list it once.`,
      );
    taken.add(entry.name.toLowerCase());
    const stack = stackSchema.parse({ ...entry, path: '', allowEmpty: true });
    return { ...stack, ...settleIdentity(stack, (text) => text, complain), retired: true };
  });
}
