import { contentOf } from '../../../functions/engine/fields/content.ts';
import { Sensitivity } from '../../../functions/engine/fields/sensitive.ts';
import { describeChange } from '../../../functions/engine/plan/describe.ts';
import { withoutNulls } from '../../../functions/engine/plan/nulls.ts';
import { summarizeStatusError } from '../../../functions/engine/status-errors.ts';
import type { Cluster } from '../../../functions/kubernetes/cluster.ts';
import { isStatusError } from '../../../functions/kubernetes/failures.ts';
import type { ObjectRef } from '../../../functions/kubernetes/read.ts';
import { InputError } from '../../../functions/model/errors.ts';
import { formatJson } from '../../../functions/model/json.ts';
import type { KubeObject, LiveObject } from '../../../functions/model/object.ts';
import type { FieldChange } from '../../../functions/model/plan.ts';
import { expectedOf } from './expected.ts';
import type { TerraformResource } from './inventory.ts';

export interface Comparison {
  /** Masked. `before` is the cluster's value, and `after` the state's. */
  fields: FieldChange[];
  notes: string[];
}

/** An object that plainly holds its manifest costs no call. For any other, a dry run tells a difference from a spelling. */
export async function compare(
  cluster: Cluster,
  { resource, id }: ObjectRef,
  entry: TerraformResource,
  read: LiveObject,
): Promise<Comparison> {
  const sensitivity = new Sensitivity(id, [], [entry.object, contentOf(read)].flatMap(entry.sensitiveIn));
  for (let object = read, tries = 1; ; tries++) {
    const live = withoutNulls(object);
    const against = (other: KubeObject) => describeChange(live, withoutNulls(other), sensitivity);
    const expected = expectedOf(entry, live);
    const suspects = against(expected);
    if (suspects.length === 0) return { fields: [], notes: [] };
    try {
      const preview = await cluster.preview({ verb: 'update', resource, object: expected });
      return { fields: against(preview.object), notes: [] };
    } catch (error) {
      if (!isStatusError(error)) throw error;
      if (error.status === 409 && tries < 5) {
        object = (await cluster.get(resource, id))?.object ?? object;
        continue;
      }
      const why = summarizeStatusError(error, sensitivity.guards(live) || sensitivity.guards(expected));
      // The live object is valid, so one that is not has to differ from it.
      const isInvalid = error.status === 422;
      const certain = suspects.filter((field) => isCertain(field, isInvalid));
      if (certain.length === 0 && !isInvalid)
        throw new InputError(
          `Lockstep needs a dry run to compare it. Use a credential that may update it, as this one was refused: ${why}`,
        );
      return {
        fields: certain.length > 0 ? certain : suspects,
        notes: [`More may differ, because a dry run was refused: ${why}`],
      };
    }
  }
}

/** The server may leave out an empty value or put a default in its place, and may add defaults to a list's items. */
function isCertain({ path, before, after }: FieldChange, isInvalid: boolean): boolean {
  if (after === undefined) return isInvalid && path.slice(0, -1).every((step) => typeof step === 'string');
  return before === undefined ? !/^(false|0|""|\[\]|\{\})$/.test(formatJson(after)) : after !== '';
}
