import { isDeepStrictEqual } from 'node:util';
import type { Stack } from '../../config/stacks.ts';
import type { Resource } from '../../kubernetes/discovery.ts';
import type { Problem } from '../../model/errors.ts';
import { findFields, matchesWildcard, parseFieldPattern } from '../../model/field-pattern.ts';
import { isJsonObject, type Json, objectAt, type Path, textAt, valueAt } from '../../model/json.ts';
import {
  idOf,
  isLikelyClusterScoped,
  type KubeObject,
  keyOf,
  type Manifest,
  nameOf,
  typeOf,
} from '../../model/object.ts';
import type { Rendering, Tools, UncheckedRendering } from '../rendering.ts';
import { definedBy } from './capabilities.ts';
import { neverRuns } from './hooks.ts';

/** Adds an error for each object with a random field. */
export async function checkRandomFields(
  { again, ...rendering }: UncheckedRendering,
  stack: Stack,
  tools: Tools,
): Promise<Rendering> {
  if (!again) return rendering;
  const random = findRandomFields(rendering.manifests, again, stack, (await tools.target?.())?.resources ?? []);
  return { ...rendering, errors: [...rendering.errors, ...random] };
}

/** What differs between two renderings and is not ignored. Every apply would change it. */
function findRandomFields(manifests: Manifest[], again: Manifest[], stack: Stack, served: Resource[]): Problem[] {
  const twins = new Map(
    again.filter(({ object }) => !neverRuns(object)).map(({ object }) => [keyOf(idOf(object)), object]),
  );
  const resources = [...served, ...definedBy(manifests.map(({ object }) => object))];

  return manifests.flatMap(({ object, placeOf }): Problem[] => {
    if (neverRuns(object)) return [];
    const id = idOf(object);
    const twin = twins.get(keyOf(id));
    if (!twin) {
      const message = `A ${id.kind} gets another name each time the chart is rendered, so every apply would replace it. Give it a fixed name.`;
      return [{ message, ...placeOf(['metadata', 'name']) }];
    }
    const name = fullNameOf(object, stack, resources);
    const sent = asSent(object);
    const isIgnored = ignoredIn([sent], name, stack);
    const paths = differences(sent, asSent(twin)).filter((path) => !isIgnored(path));
    if (paths.length === 0) return [];
    const fields = paths.map((path) => patternOf(sent, path));
    const entry = `{ objects: ${quoted(name)}, fields: [${fields.map(quoted).join(', ')}] }`;
    const message =
      `${name}: the chart renders another ${fields.join(', ')} each time, so every apply would change it. ` +
      `Set it in the values, or keep what is first created by adding this to the stack's ignore list: ${entry}`;
    return [{ message, ...placeOf(paths[0]) }];
  });
}

/** As the stack's rules name the object. */
export function fullNameOf(object: KubeObject, stack: Stack, resources: Resource[]): string {
  const id = idOf(object);
  const namespaced =
    resources.find((each) => typeOf(each) === typeOf(id))?.namespaced ?? !isLikelyClusterScoped(id.kind);
  return nameOf({ ...id, namespace: namespaced ? id.namespace || stack.namespace : '' });
}

/** Tells whether the stack's `ignore` rules cover a field of any of these versions of an object. */
export function ignoredIn(versions: Json[], name: string, stack: Stack): (path: Path) => boolean {
  const patterns = stack.ignore.flatMap(({ objects, fields }) => (matchesWildcard(objects, name) ? fields : []));
  const ignored = versions.flatMap((sent) =>
    patterns.flatMap((field) => findFields(sent, parseFieldPattern(field) ?? [])),
  );
  return (path) => ignored.some((above) => above.every((step, at) => step === path[at]));
}

/** A Secret's stringData is sent as data, and is ignored by that name. */
export function asSent(object: KubeObject): Json {
  if (typeOf(object) !== 'Secret') return object;
  const encoded = Object.entries(objectAt(object, 'stringData') ?? {}).map(([key, text]) => [
    key,
    Buffer.from(String(text)).toString('base64'),
  ]);
  return { ...object, stringData: undefined, data: { ...objectAt(object, 'data'), ...Object.fromEntries(encoded) } };
}

function differences(a: Json | undefined, b: Json | undefined): Path[] {
  if (isDeepStrictEqual(a, b)) return [];
  const stepsOf = (value: Json | undefined): Path =>
    Array.isArray(value) ? [...value.keys()] : Object.keys(isJsonObject(value) ? value : {}).sort();
  const steps = stepsOf(a);
  if (steps.length === 0 || !isDeepStrictEqual(steps, stepsOf(b))) return [[]];
  // Items that only have other names or places cannot be told apart.
  if (Array.isArray(a) && steps.some((at) => textAt(a, at, 'name') !== textAt(b, at, 'name'))) return [[]];
  return steps.flatMap((step) => differences(valueAt(a, step), valueAt(b, step)).map((path) => [step, ...path]));
}

function patternOf(object: Json, path: Path): string {
  const isPlain = (text: string) => /^[\w-]+$/.test(text);
  const steps = path.map((step, depth) => {
    if (typeof step === 'string') return isPlain(step) ? `.${step}` : `[${JSON.stringify(step)}]`;
    const name = textAt(object, ...path.slice(0, depth + 1), 'name') ?? '';
    return `[${/^[A-Za-z][\w.-]*$/.test(name) ? name : step}]`;
  });
  return steps.join('').replace(/^\./, '') || '*';
}

export function quoted(text: string): string {
  return /^[\w./-]+$/.test(text) ? text : `'${text.replaceAll("'", "''")}'`;
}
