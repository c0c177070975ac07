import { isDeepStrictEqual } from 'node:util';
import type { Refusal } from '../../kubernetes/failures.ts';
import type { Problem } from '../../model/errors.ts';
import { listAt, valueAt } from '../../model/json.ts';
import { idOf, type KubeObject, nameOf } from '../../model/object.ts';
import { type Prerequisite, prerequisiteOf } from '../prerequisites.ts';
import { explainRefusal, problemAt } from '../status-errors.ts';
import { type Declaration, isSubstantial, type Removal } from '../task.ts';
import type { Verdict } from './declaration.ts';
import { collidesWith } from './replacement.ts';
import type { Planning } from './request.ts';

interface Settled {
  declarations: Declaration[];
  blocking: Problem[];
  /** About objects whose manifest did not change. They fail the run, but do not keep a hotfix from being applied. */
  harmless: Problem[];
}

/** Only now is it known what else the change brings, and so which refusals are errors. */
export async function settleVerdicts(planning: Planning, verdicts: Verdict[], removals: Removal[]): Promise<Settled> {
  const settled: Settled = { declarations: [], blocking: [], harmless: [] };
  const arriving = verdicts.flatMap((verdict) =>
    'task' in verdict && isSubstantial(verdict.task) ? [verdict.task.declared.object] : [],
  );
  const supplierFor = async ({ declared }: Declaration, refusal: Refusal) => {
    const isNeeded = prerequisiteOf(declared, refusal);
    if (!isNeeded) return undefined;
    return (
      arriving.find((object) => object !== declared.object && isNeeded(object)) ?? arrivingNextDoor(planning, isNeeded)
    );
  };

  for (const verdict of verdicts) {
    if ('problem' in verdict) {
      settled[verdict.onlyRepairs ? 'harmless' : 'blocking'].push(verdict.problem);
      continue;
    }
    const { task, refusal } = verdict;
    const supplier = refusal && (await supplierFor(task, refusal));
    if (supplier)
      task.change.notes.push(
        `Not checked yet: it needs ${supplier.kind}/${supplier.metadata.name}, which comes with this change.`,
      );
    if (!refusal || supplier) settled.declarations.push(task);
    else
      settled[task.type === 'put' && task.onlyRepairs ? 'harmless' : 'blocking'].push(
        ...explain(task, refusal, removals),
      );
  }
  return settled;
}

/** A supplier that another stack declares counts if the cluster lacks it, or holds it with another schema. */
async function arrivingNextDoor(
  { neighbours, stack, cluster, discovery }: Planning,
  isNeeded: Prerequisite,
): Promise<KubeObject | undefined> {
  const supplier = (await neighbours.changing()).objects(stack.name).find(isNeeded);
  const resource = supplier && discovery.versionsOf(idOf(supplier))[0];
  if (!supplier || !resource) return undefined;
  const { name, namespace = '' } = supplier.metadata;
  const live = await cluster.get(resource, { name, namespace: resource.namespaced ? namespace : '' });
  const schemasOf = (crd: KubeObject) => listAt(crd, 'spec', 'versions').map((version) => valueAt(version, 'schema'));
  return live && isDeepStrictEqual(schemasOf(live.object), schemasOf(supplier)) ? undefined : supplier;
}

function explain({ declared }: Declaration, refusal: Refusal, removals: Removal[]): Problem[] {
  const holder = removals.find((task) => task.type === 'delete' && collidesWith(refusal, task.live.object));
  if (!holder) return explainRefusal(declared, refusal);
  const field = refusal.causes[0]?.field;
  const message = `${field} is held by ${nameOf(holder.change)}, which is deleted only after all writes. Merge that removal first, and add this in a second change.`;
  return [problemAt(declared, message, field)];
}
