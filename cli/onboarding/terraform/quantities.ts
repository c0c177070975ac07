import type { Json } from '../../../functions/model/json.ts';

const quantityField = /^\.spec\b.*\.(requests|limits|hard|capacity)\./;
const decimal = ['m', '', 'k', 'M', 'G', 'T'];
const binary = ['', 'Ki', 'Mi', 'Gi', 'Ti'];

/** Knows only the usual fields and units, which spares most objects a dry run. The server judges the rest. */
export function isSameQuantity(path: string, a: Json | undefined, b: Json | undefined): boolean {
  return quantityField.test(path) && thousandths(a) === thousandths(b);
}

function thousandths(quantity: Json | undefined): number {
  const [, digits, unit = ''] = /^([\d.]+)([a-z]*)$/i.exec(String(quantity)) ?? [];
  if (decimal.includes(unit)) return Number(`${digits}e${3 * decimal.indexOf(unit)}`);
  return binary.includes(unit) ? Number(`${digits}e3`) * 1024 ** binary.indexOf(unit) : Number.NaN;
}
