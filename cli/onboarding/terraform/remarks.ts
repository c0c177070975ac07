import { groupBy } from '../../../functions/model/group-by.ts';
import { indent, type Line } from '../../../functions/report/terminal.ts';
import type { Remark } from './inventory.ts';

/** Each message once, above all the addresses that it is true of. */
export function remarkLines(remarks: Remark[], style: Line[0]): Line[] {
  return [...groupBy(remarks, ({ message }) => message)].flatMap(([message, alike]): Line[] => [
    [style, message],
    ...alike.map(({ address }) => indent(['plain', address])),
  ]);
}
