import { isDeepStrictEqual } from 'node:util';
import type { Loose } from '../../sandbox/api.ts';

// Server-side apply and managedFields. A map merges by key, and a list is one value.

type Path = string[];

const unmanaged = /^(apiVersion|kind|status|metadata\.(?!labels|annotations|finalizers|ownerReferences))/;
const isMap = (value: unknown) => typeof value === 'object' && value !== null && !Array.isArray(value);
const valueAt = (object: Loose, path: Path) => path.reduce((value, step) => value?.[step], object);
const includes = (paths: Path[], path: Path) => paths.some((each) => isDeepStrictEqual(each, path));

export function mergePatch(target: Loose, patch: Loose): Loose {
  if (!isMap(patch)) return patch;
  const merged = { ...target };
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete merged[key];
    else merged[key] = mergePatch(merged[key], value);
  }
  return merged;
}

/** Sets the manifest's fields, and removes those that only this manager's last apply held. */
export function applied(live: Loose, manifest: Loose, manager: string, time: string): Loose {
  const isOurs = (entry) => entry.manager === manager && entry.operation === 'Apply';
  const entries = entriesOf(live);
  const paths = leavesOf(manifest);
  const kept = [...paths, ...entries.flatMap((entry) => (isOurs(entry) ? [] : entry.paths))];
  const dropped = entries.find(isOurs)?.paths.filter((path) => !includes(kept, path)) ?? [];
  const next = mergePatch(dropped.reduce(without, live ?? {}), manifest);
  const ours = { manager, operation: 'Apply', paths, time: entries.find(isOurs)?.time ?? time };
  return withEntries(
    live,
    next,
    entries.filter((entry) => !isOurs(entry)),
    ours,
  );
}

/** The manager takes the fields that it changed. */
export function updated(live: Loose, next: Loose, manager: string, time: string): Loose {
  const isOurs = (entry) => entry.manager === manager && entry.operation === 'Update';
  const entries = entriesOf(next.metadata.managedFields ? next : live);
  const held = entries.find(isOurs)?.paths ?? [];
  const paths = leavesOf(next).filter((path) => includes(held, path) || differs(live, next, path));
  const ours = { manager, operation: 'Update', paths, time };
  return withEntries(
    live,
    next,
    entries.filter((entry) => !isOurs(entry)),
    ours,
  );
}

function differs(live: Loose, next: Loose, path: Path): boolean {
  return !isDeepStrictEqual(valueAt(live, path), valueAt(next, path));
}

function withEntries(live: Loose, next: Loose, others: Loose[], ours: Loose): Loose {
  const left = others.map((entry) => ({ ...entry, paths: entry.paths.filter((path) => !differs(live, next, path)) }));
  const managedFields = [ours, ...left]
    .filter(({ paths }) => paths.length > 0)
    .sort((a, b) => (a.operation + a.manager < b.operation + b.manager ? -1 : 1))
    .map(({ paths, ...entry }) => ({
      ...entry,
      apiVersion: next.apiVersion,
      fieldsType: 'FieldsV1',
      fieldsV1: paths
        .map((path) => path.reduceRight((below, step) => ({ [`f:${step}`]: below }), {}))
        .reduce(mergePatch),
    }));
  return { ...next, metadata: { ...next.metadata, managedFields } };
}

function entriesOf(object: Loose) {
  return (object?.metadata.managedFields ?? []).map(({ manager, operation, time, fieldsV1 }) => {
    const paths = pathsIn(fieldsV1).map((path) => path.map((step) => step.slice('f:'.length)));
    return { manager, operation, time, paths };
  });
}

function leavesOf(object: Loose): Path[] {
  return pathsIn(object).filter((path) => !unmanaged.test(path.join('.')));
}

function pathsIn(value: Loose): Path[] {
  const entries = isMap(value) ? Object.entries(value) : [];
  return entries.length === 0 ? [[]] : entries.flatMap(([key, below]) => pathsIn(below).map((path) => [key, ...path]));
}

function without(object: Loose, [step, ...rest]: Path): Loose {
  const { [step]: below, ...others } = object ?? {};
  const left = rest.length > 0 ? without(below, rest) : {};
  return Object.keys(left).length > 0 ? { ...others, [step]: left } : others;
}
