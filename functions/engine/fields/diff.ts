import { isDeepStrictEqual } from 'node:util';
import { diffArrays } from 'diff';
import { isJsonObject, type Json, type Path, valueAt } from '../../model/json.ts';
import type { FieldChange, PathStep } from '../../model/plan.ts';

interface Difference extends FieldChange {
  /** Where the old value lies, by position. */
  oldPath: Path;
}

interface Place {
  path: PathStep[];
  oldPath: Path;
}

export function diff(
  before: Json | undefined,
  after: Json | undefined,
  place: Place = { path: [], oldPath: [] },
): Difference[] {
  if (isDeepStrictEqual(before, after)) return [];
  if (isJsonObject(before) && isJsonObject(after)) {
    const keys = new Set([...Object.keys(after), ...Object.keys(before)]);
    return [...keys].flatMap((key) => diff(valueAt(before, key), valueAt(after, key), below(place, key, key)));
  }
  if (Array.isArray(before) && Array.isArray(after)) {
    const nameOf = itemNames.find((name) => [before, after].every((list) => areDistinct(list.map(name))));
    if (nameOf) return diffByName(before, after, (item) => String(nameOf(item)), place);
    return diffByPosition(before, after, place);
  }
  return [{ ...place, ...(before !== undefined && { before }), ...(after !== undefined && { after }) }];
}

const field = (key: string) => (item: Json) => {
  const value = valueAt(item, key);
  return typeof value === 'string' ? value : undefined;
};

function port(item: Json): string | undefined {
  const number = valueAt(item, 'containerPort') ?? valueAt(item, 'port');
  return typeof number === 'number' ? `${number}/${field('protocol')(item) ?? 'TCP'}` : undefined;
}

const itemNames = [field('name'), port, field('mountPath'), field('host'), field('key')];

function areDistinct(names: (string | undefined)[]): boolean {
  return !names.includes(undefined) && new Set(names).size === names.length;
}

function diffByName(before: Json[], after: Json[], nameOf: (item: Json) => string, place: Place): Difference[] {
  const [old, next] = [before.map(nameOf), after.map(nameOf)];
  const differences = [...new Set([...next, ...old])].flatMap((item) => {
    const position = old.indexOf(item);
    return diff(before[position], after[next.indexOf(item)], below(place, { item }, position));
  });
  const stayed = [old.filter((name) => next.includes(name)), next.filter((name) => old.includes(name))];
  if (isDeepStrictEqual(stayed[0], stayed[1])) return differences;
  return [{ ...place, before: old, after: next, reordered: true }, ...differences];
}

/** An inserted item shows as that, and not as a change to all that follow. A removed one has its old position. */
function diffByPosition(before: Json[], after: Json[], place: Place): Difference[] {
  const differences: Difference[] = [];
  const runs = diffArrays(before, after, { comparator: isDeepStrictEqual });
  let [old, next] = [0, 0];
  for (let run = runs.shift(); run; run = runs.shift()) {
    const removed = run.removed ? run.value : [];
    const added = (run.added ? run : run.removed && runs[0]?.added ? runs.shift() : undefined)?.value ?? [];
    for (let offset = 0; offset < Math.max(removed.length, added.length); offset++) {
      const position = offset < added.length ? next + offset : old + offset;
      differences.push(...diff(removed[offset], added[offset], below(place, position, old + offset)));
    }
    const kept = run.added || run.removed ? 0 : run.count;
    old += removed.length + kept;
    next += added.length + kept;
  }
  return differences;
}

function below({ path, oldPath }: Place, step: PathStep, oldStep: string | number): Place {
  return { path: [...path, step], oldPath: [...oldPath, oldStep] };
}
