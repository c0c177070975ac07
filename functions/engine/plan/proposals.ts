import { isDeepStrictEqual } from 'node:util';
import type { StatusError } from '../../kubernetes/failures.ts';
import { reactionTo } from '../../kubernetes/failures.ts';
import type { Problem } from '../../model/errors.ts';
import { listAt, valueAt } from '../../model/json.ts';
import { idOf, type KubeObject, nameOf } from '../../model/object.ts';
import { type Prerequisite, prerequisiteOf } from '../prerequisites.ts';
import { explainStatusError, problemAt } from '../status-errors.ts';
import { type Declaration, isSubstantial, type Removal } from '../task.ts';
import type { Proposal } from './declaration.ts';
import { collidesWith } from './replacement.ts';
import type { Planning } from './request.ts';

interface Settled {
  declarations: Declaration[];
  blocking: Problem[];
  /** About objects whose manifest did not change. They fail the run, but do not keep a hotfix from being applied. */
  harmless: Problem[];
  /** The server was busy or broken when it refused an object. */
  retryable?: boolean;
}

/** Only now is it known what else the change brings, and so which refusals are errors. */
export async function settleProposals(
  planning: Planning,
  proposals: Proposal[],
  removals: Removal[],
): Promise<Settled> {
  const settled: Settled = { declarations: [], blocking: [], harmless: [] };
  const arriving = proposals.flatMap((proposal) =>
    'task' in proposal && isSubstantial(proposal.task) ? [proposal.task.declared.object] : [],
  );
  const supplierFor = async ({ declared }: Declaration, statusError: StatusError) => {
    const isNeeded = prerequisiteOf(declared, statusError);
    if (!isNeeded) return undefined;
    return (
      arriving.find((object) => object !== declared.object && isNeeded(object)) ?? arrivingNextDoor(planning, isNeeded)
    );
  };

  for (const proposal of proposals) {
    if ('problem' in proposal) {
      settled[proposal.onlyRepairs ? 'harmless' : 'blocking'].push(proposal.problem);
      continue;
    }
    const { task, statusError } = proposal;
    const supplier = statusError && (await supplierFor(task, statusError));
    if (supplier)
      task.change.notes.push(
        `Not checked yet: it needs ${supplier.kind}/${supplier.metadata.name}, which comes with this change.`,
      );
    if (!statusError || supplier) {
      settled.declarations.push(task);
      continue;
    }
    const onlyRepairs = task.type === 'put' && task.onlyRepairs;
    settled[onlyRepairs ? 'harmless' : 'blocking'].push(...explain(task, statusError, removals));
    settled.retryable ||= reactionTo(statusError) === 'retry';
  }
  return settled;
}

/** A supplier that another stack declares counts if the cluster lacks it, or holds it with another schema. */
async function arrivingNextDoor(
  { siblings, stack, cluster, discovery }: Planning,
  isNeeded: Prerequisite,
): Promise<KubeObject | undefined> {
  const supplier = (await siblings.outOfSync()).objects(stack.name).find(isNeeded);
  const resource = supplier && discovery.versionsOf(idOf(supplier))[0];
  if (!supplier || !resource) return undefined;
  const { name, namespace = '' } = supplier.metadata;
  const live = await cluster.get(resource, { name, namespace: resource.namespaced ? namespace : '' });
  const schemasOf = (crd: KubeObject) => listAt(crd, 'spec', 'versions').map((version) => valueAt(version, 'schema'));
  return live && isDeepStrictEqual(schemasOf(live.object), schemasOf(supplier)) ? undefined : supplier;
}

function explain({ declared }: Declaration, statusError: StatusError, removals: Removal[]): Problem[] {
  const holder = removals.find((task) => task.type === 'delete' && collidesWith(statusError, task.live.object));
  if (!holder) return explainStatusError(declared, statusError);
  const field = statusError.causes[0]?.field;
  const message = `${field} is held by ${nameOf(holder.change)}, which is deleted only after all writes. Merge that removal first, and add this in a second change.`;
  return [problemAt(declared, message, field)];
}
