import { statSync } from 'node:fs';
import { InputError } from '../functions/model/errors.ts';
import type { ObjectId } from '../functions/model/object.ts';

/** `[DIR] [PATTERN…]`. The first argument is the folder if there is one of that name. */
export function splitArguments(args: string[]): { folder: string; patterns: string[] } {
  const [first = '.', ...rest] = args;
  if (statSync(first, { throwIfNoEntry: false })?.isDirectory()) return { folder: first, patterns: rest };
  if (/^[A-Z*]/.test(first)) return { folder: '.', patterns: args };
  throw new InputError(`${first} is neither a folder nor a pattern such as 'Deployment/shop/*'.`);
}

/** Scripts rely on these keys, so they are picked and none leaks in from the stored format. */
export function idDocument({ group, kind, namespace, name, uid }: ObjectId & { uid?: string }) {
  return { group, kind, namespace, name, uid };
}
