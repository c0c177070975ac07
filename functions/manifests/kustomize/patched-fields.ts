import { isDeepStrictEqual } from 'node:util';
import type { Place } from '../../model/errors.ts';
import { type Json, leaves, listAt, type Path, textAt, valueAt } from '../../model/json.ts';
import { pointerSteps } from '../json-pointer.ts';
import { readDocuments } from '../yaml/documents.ts';
import type { Edit } from './edits.ts';

/** Where one of the stack's own patches writes the value that a built object has in a field. */
export function placeInPatches(edits: Edit[], object: Json, field: Path): Place | undefined {
  const [value, kind] = [valueAt(object, ...field), textAt(object, 'kind')];
  if (value === undefined || field.length === 0 || field.join('.') === 'metadata.name') return undefined;
  for (const edit of edits.filter(({ key }) => key === 'patches').reverse()) {
    const written = valueAt(edit.value, 'patch');
    const patch = typeof written === 'string' ? readDocuments(Buffer.from(written), '').documents[0]?.value : written;
    const target =
      textAt(edit.value, 'target', 'kind') ?? (valueAt(edit.value, 'target') ? kind : textAt(patch, 'kind'));
    const writes = ({ into, value: given }: Write) => isDeepStrictEqual(keysOf(into), keysOf(field)) && given === value;
    const found = target === kind ? writesOf(patch).find(writes) : undefined;
    if (found) return edit.placeOf(['patch', ...found.at]);
  }
  return undefined;
}

interface Write {
  /** In the patch. */
  at: Path;
  /** In its target. */
  into: Path;
  value: Json;
}

function writesOf(patch: Json | undefined): Write[] {
  if (!Array.isArray(patch)) return leaves(patch).map(({ path, value }) => ({ at: path, into: path, value }));
  return listAt(patch).flatMap((operation, index) => {
    const steps = pointerSteps(textAt(operation, 'path') ?? '');
    return leaves(valueAt(operation, 'value')).map(({ path, value }) => ({
      at: [index, 'value', ...path],
      into: [...steps, ...path],
      value,
    }));
  });
}

/** A patch can move a list's items, so their positions do not count. */
function keysOf(path: Path): Path {
  return path.filter((step) => !/^(\d+|-)$/.test(String(step)));
}
