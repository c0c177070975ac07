import { isDeepStrictEqual } from 'node:util';
import type { KubeObject, LiveObject } from '../../model/object.ts';
import type { Change, FieldChange } from '../../model/plan.ts';
import type { Declared } from '../declared.ts';
import { holdsSecretsOf, isAsLastWritten, liveDigestOf } from '../digests.ts';
import { describeChange, withUnknowns } from './describe.ts';
import { isEdited, type ObservedObject } from './observe.ts';
import { previewUpdate } from './preview.ts';
import type { Planning } from './request.ts';

export function causeOf({ baseline }: Planning, observed: ObservedObject, onlyRepairs: boolean): Change['cause'] {
  if (baseline && isEdited(observed)) return 'edit';
  if (onlyRepairs) return 'drift';
  return baseline ? 'backlog' : 'edit';
}

/** Whether Git still says what was last applied. */
export function isAsLastApplied(declared: Declared, observed: ObservedObject): boolean {
  const digests = observed.entry?.digests;
  if (digests?.manifest !== declared.digest) return false;
  if (observed.found !== 'ours') return true;
  // No digest covers a secret value. One that differs was changed in Git, unless someone has touched the live object.
  const live = observed.live.object;
  return holdsSecretsOf(declared, live) || digests.live !== liveDigestOf(declared, live);
}

/**
 * The fields that change in an object. Where a pull request edits the object, those that would change without it get a
 * cause of their own. The server says which they are, because it alone knows the defaults that follow from an edit.
 */
export async function attributeFields(
  planning: Planning,
  observed: ObservedObject,
  live: LiveObject,
  after: KubeObject,
): Promise<{ fields: FieldChange[]; unedited?: KubeObject }> {
  const { earlier, entry, sensitivity } = observed;
  const fields = describeChange(live, after, sensitivity);
  if (!earlier || !isEdited(observed) || (entry && isAsLastWritten(earlier, live, entry))) return { fields };

  const preview = await previewUpdate(planning, earlier, live, observed.found !== 'ours');
  const base = withUnknowns(preview.after, [earlier.object, live]);
  const [inherited, edited] = [describeChange(live, base, sensitivity), describeChange(base, after, sensitivity)];
  const isBaseApplied = isAsLastApplied(earlier, observed);
  const attributed = fields.map((field): FieldChange => {
    // Masked values all look alike, so being in both diffs is not enough.
    const isOwn = !inherited.some((other) => isDeepStrictEqual(other, field)) || edited.some(overlapping(field));
    return isOwn ? field : { ...field, cause: isBaseApplied || (entry && field.takenFrom) ? 'drift' : 'backlog' };
  });
  return { fields: attributed, unedited: base };
}

function overlapping({ path }: FieldChange) {
  return (other: FieldChange) => isDeepStrictEqual(path.slice(0, other.path.length), other.path.slice(0, path.length));
}
