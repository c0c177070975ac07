import type { Stack } from '../config/stacks.ts';
import type { Problem } from '../model/errors.ts';
import { matchesWildcard } from '../model/field-pattern.ts';
import { remember } from '../model/remember.ts';
import { suggest } from './suggest.ts';
import type { Document } from './yaml/documents.ts';

export interface Declared {
  stack: Stack;
  /** Within the stack's entry. */
  placeOf: Document['placeOf'];
}

/** Replaces the wildcards in each `dependsOn` with names, and says what is unknown or circular. */
export function resolveDependencies(declared: Declared[]): Problem[] {
  const names = declared.map(({ stack }) => stack.name);
  const known = new Set(names);
  const matches = new Map<string, string[]>();
  const matching = (wanted: string) =>
    remember(matches, wanted, () => names.filter((name) => matchesWildcard(wanted, name)));
  const problems: Problem[] = [];
  for (const { stack, placeOf } of declared) {
    const resolved = stack.dependsOn.flatMap((wanted, index) => {
      if (known.has(wanted)) return [wanted];
      if (matching(wanted).length === 0) {
        const advice = suggest(wanted, names) ?? 'Declare it, or remove it here.';
        problems.push({
          message: `dependsOn: no stack is named "${wanted}". ${advice}`,
          ...placeOf(['dependsOn', index]),
        });
      }
      return matching(wanted).filter((name) => name !== stack.name);
    });
    stack.dependsOn = [...new Set(resolved)];
  }
  return [...problems, ...findCycles(declared)];
}

/** A depth-first search without recursion, since a chain can be as long as the list of stacks. */
function findCycles(declared: Declared[]): Problem[] {
  const byName = new Map(declared.map((entry) => [entry.stack.name, entry]));
  const states = new Map<string, 'open' | 'done'>();
  const problems: Problem[] = [];
  const trail: { name?: string; ahead: Iterator<string, undefined> }[] = [{ ahead: byName.keys() }];
  for (let step = trail.at(-1); step; step = trail.at(-1)) {
    const name = step.ahead.next().value;
    if (name === undefined) {
      states.set(trail.pop()?.name ?? '', 'done');
    } else if (!states.has(name)) {
      states.set(name, 'open');
      trail.push({ name, ahead: (byName.get(name)?.stack.dependsOn ?? []).values() });
    } else if (states.get(name) === 'open') {
      const cycle = [...trail.slice(trail.findIndex((earlier) => earlier.name === name)).map((on) => on.name), name];
      const message = `dependsOn: ${cycle.join(' → ')} is a cycle. Remove one of its links.`;
      problems.push({ message, ...byName.get(name)?.placeOf(['dependsOn']) });
      // Report only one cycle through each stack.
      states.set(name, 'done');
    }
  }
  return problems;
}
