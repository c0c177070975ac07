import { BlockList, isIP } from 'node:net';
import { type Json, listAt, type Path } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';

/** An object before and after a change, with its secret values masked. A create has no `before`, and a delete no `after`. */
export interface Versions {
  before?: KubeObject;
  after?: KubeObject;
}

/** Gives a sentence for each reason why the change deserves a second look. A routine change gets none. */
export type Rule = (versions: Versions) => string[];

const mostListed = 5;

/** `a, b and 3 more` */
export function listed(items: readonly string[]): string {
  const all = [...new Set(items)];
  const shown = all.length > mostListed ? [...all.slice(0, mostListed), `${all.length - mostListed} more`] : all;
  return shown.length > 1 ? `${shown.slice(0, -1).join(', ')} and ${shown.at(-1)}` : shown.join('');
}

/** No sentence if there are no items. */
export function sentenceAbout(items: readonly string[], say: (list: string) => string): string[] {
  return items.length > 0 ? [say(listed(items))] : [];
}

/** The facts that hold after the change and did not hold before it. */
export function gained({ before, after }: Versions, factsOf: (object: KubeObject) => string[]): string[] {
  const known = new Set(before && factsOf(before));
  return after ? [...new Set(factsOf(after))].filter((fact) => !known.has(fact)) : [];
}

export function lost({ before, after }: Versions, factsOf: (object: KubeObject) => string[]): string[] {
  return gained({ before: after, after: before }, factsOf);
}

export function textsAt(root: Json | undefined, ...path: Path): string[] {
  return listAt(root, ...path).filter((item) => typeof item === 'string');
}

/** Whether every address of one CIDR range is in another. A range that does not parse is only within itself. */
export function isWithin(inner: string, outer: string): boolean {
  const [narrow, wide] = [parseRange(inner), parseRange(outer)];
  if (!narrow || narrow.family !== wide?.family || narrow.prefix < wide.prefix) return inner === outer;
  const addresses = new BlockList();
  addresses.addSubnet(wide.address, wide.prefix, wide.family);
  return addresses.check(narrow.address, narrow.family);
}

function parseRange(range: string) {
  const [, address = '', digits] = /^([\da-f.:]+)(?:\/(\d+))?$/i.exec(range) ?? [];
  const [family, bits] = isIP(address) === 4 ? (['ipv4', 32] as const) : (['ipv6', 128] as const);
  const prefix = Number(digits ?? bits);
  return isIP(address) && prefix <= bits ? { address, prefix, family } : undefined;
}
