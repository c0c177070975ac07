import pMap from 'p-map';
import type { Stack } from '../functions/config/stacks.ts';
import type { Problem } from '../functions/model/errors.ts';
import { problemsText } from '../functions/report/terminal.ts';
import { count } from '../functions/report/text.ts';
import { print, styleOf, withProgress } from './terminal.ts';

// What `validate`, `render` and `init` share.

export interface Checked {
  name: string;
  objectCount: number;
  errors: Problem[];
  notChecked?: true;
  /** init did not render it, because it fails in any case. */
  isUnresolved?: true;
}

export function renderEach<Result>(stacks: Stack[], render: (stack: Stack) => Promise<Result>): Promise<Result[]> {
  return withProgress('Rendering', stacks.length, (done) =>
    pMap(stacks, (stack) => render(stack).finally(done), { concurrency: 4 }),
  );
}

export function isFailing({ errors, isUnresolved }: Checked): boolean {
  return isUnresolved || errors.length > 0;
}

/** Prints each stack's errors, and then the totals. */
export function printChecked(stacks: Checked[], { offline }: { offline?: boolean }): void {
  for (const { name, errors } of stacks) if (errors.length > 0) print(`${name}\n${problemsText(errors, styleOf())}\n`);
  const failing = stacks.filter(isFailing).length;
  const skipped = stacks.filter(({ notChecked }) => notChecked).length;
  const all = count(stacks.length - skipped, 'stack');
  const objects = stacks.reduce((sum, { objectCount }) => sum + objectCount, 0);
  print(failing > 0 ? `Errors in ${failing} of ${all}.` : `Valid: ${all}, ${count(objects, 'object')}.`);
  if (skipped > 0) print(`Not checked${offline ? ', because of --offline' : ''}: ${count(skipped, 'stack')}.`);
}
