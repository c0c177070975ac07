import type { Place } from '../../model/errors.ts';
import { type Json, listAt, type Path, textAt, valueAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { itemsOf } from '../objects.ts';
import { type Document, readDocuments } from '../yaml/documents.ts';
import { placeInPatches } from './patched-fields.ts';
import type { Role } from './references.ts';
import { findField } from './references.ts';
import type { Staging } from './staging.ts';

export interface StagedFile {
  path: string;
  source: string;
  role: Role;
  bytes: Uint8Array;
}

/** A resource, a patch or a generator that an object of the output may come from. */
interface Origin extends Document {
  kind?: string;
  name: string;
}

const hashed = /^(.+)-[2456789bcdfghkmt]{10}$/;

/**
 * Traces kustomize's output to its sources by kind and name. Its own origin annotations would be exact, but patches and
 * replacements can see and copy them, so asking for them can change what is built.
 */
export function findOrigins(staging: Staging, files: StagedFile[], rendered: Document[]) {
  const generators = [...staging.configs.values()].flat().flatMap(generatorsIn);
  let written: Origin[] | undefined;

  function locate(object: Json, kind: string | undefined, name: string, path: Path): Place {
    written ??= [
      ...manifestsIn(files, 'resource'),
      ...rendered.flatMap(originOf),
      ...generators,
      ...manifestsIn(files, 'patch'),
    ];
    // Overlays add prefixes and suffixes, so the longest name within this one fits best.
    const related = written.filter((origin) => origin.kind === kind && name.includes(origin.name));
    const longest = Math.max(...related.map((origin) => origin.name.length));
    const [best] = related
      .filter((origin) => origin.name.length === longest)
      .map((origin) => ({ origin, ...match(object, origin.value, path) }))
      .sort((a, b) => b.score - a.score);
    return best?.origin.placeOf(best.path) ?? { file: staging.file };
  }

  return {
    placeOf(object: Json): Document['placeOf'] {
      const [kind, name] = [textAt(object, 'kind'), textAt(object, 'metadata', 'name') ?? ''];
      return (path = []) => placeInPatches(staging.edits, object, path) ?? locate(object, kind, name, path);
    },
    generatedFrom({ apiVersion, kind, metadata }: KubeObject): string | undefined {
      const name = apiVersion === 'v1' ? hashed.exec(metadata.name)?.[1] : undefined;
      return generators.some((generator) => generator.kind === kind && name?.includes(generator.name))
        ? name
        : undefined;
    },
  };
}

/** How much of a path into the output is written in a source. A patch can move a list's items, so they go by name. */
function match(object: Json, source: Json, path: Path): { path: Path; score: number } {
  const found: (string | number)[] = [];
  for (const [depth, step] of path.entries()) {
    const name = typeof step === 'number' ? textAt(object, ...path.slice(0, depth + 1), 'name') : undefined;
    const next = name ? listAt(source, ...found).findIndex((item) => textAt(item, 'name') === name) : step;
    if (valueAt(source, ...found, next) === undefined) break;
    found.push(next);
  }
  const sameValue = found.length === path.length && valueAt(source, ...found) === valueAt(object, ...path);
  const namespace = textAt(source, 'metadata', 'namespace');
  const elsewhere = namespace !== undefined && namespace !== textAt(object, 'metadata', 'namespace');
  return { path: found, score: found.length + (sameValue ? 0.5 : 0) - (elsewhere && path.length > 0 ? 0.25 : 0) };
}

function manifestsIn(files: StagedFile[], wanted: StagedFile['role']): Origin[] {
  return files
    .filter(({ role }) => role === wanted)
    .sort((a, b) => a.path.localeCompare(b.path))
    .flatMap(({ bytes, source }) => readDocuments(bytes, source).documents.flatMap(itemsOf))
    .flatMap(originOf);
}

function originOf(document: Document): Origin[] {
  const name = textAt(document.value, 'metadata', 'name');
  return name ? [{ ...document, name, kind: textAt(document.value, 'kind') }] : [];
}

function generatorsIn(config: Document): Origin[] {
  return ['ConfigMap', 'Secret'].flatMap((kind) => {
    const field = textAt(config.value, 'kind') === `${kind}Generator` ? 'metadata.name' : `${kind}Generator.*.name`;
    return findField(config.value, field).map(({ at, value }) => ({
      kind,
      name: String(value),
      value: null,
      placeOf: () => config.placeOf(at),
    }));
  });
}
