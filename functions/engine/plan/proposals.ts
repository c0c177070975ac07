import { isDeepStrictEqual } from 'node:util';
import type { StatusError } from '../../kubernetes/failures.ts';
import { reactionTo } from '../../kubernetes/failures.ts';
import { listAt, valueAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { idOf, nameOf } from '../../model/object.ts';
import type { Declared } from '../declared.ts';
import type { Prerequisite } from '../prerequisites.ts';
import { missingNameIn, prerequisiteOf } from '../prerequisites.ts';
import type { ObjectProblem } from '../status-errors.ts';
import { explainStatusError, problemAt } from '../status-errors.ts';
import type { CreateNamespace, Declaration, Removal, Task } from '../task.ts';
import { isDeclaration, isSubstantial } from '../task.ts';
import { Blockers } from './blockers.ts';
import type { Proposal } from './declaration.ts';
import { collidesWith } from './replacement.ts';
import type { Planning } from './request.ts';

/** The tasks of the same change that are expected to end the server's refusal of one object. */
export interface Unblockers {
  /** They change what refuses it, such as an admission webhook, or something that this reads. */
  blockers: Task[];
  /** They bring what it lacks, such as its Namespace. */
  suppliers: Declaration[];
}

interface Settled {
  declarations: Declaration[];
  unblockers: Map<Declared, Unblockers>;
  blocking: ObjectProblem[];
  /** About objects whose manifest did not change. They fail the run, but do not keep a hotfix from being applied. */
  harmless: ObjectProblem[];
  /** The server was busy or broken when it refused an object. */
  retryable?: boolean;
}

/** A dry run sees nothing else of its change, so only now is it known which refusals are errors. */
export async function settleProposals(
  planning: Planning,
  proposals: Proposal[],
  removals: Removal[],
  namespace?: CreateNamespace,
): Promise<Settled> {
  const settled: Settled = { declarations: [], unblockers: new Map(), blocking: [], harmless: [] };
  const changing = [...proposals.flatMap((proposal) => ('task' in proposal ? proposal.task : [])), ...removals].filter(
    ({ change }) => change.action !== 'unchanged' && change.action !== 'forget',
  );

  const blockers = new Blockers(planning, changing);

  for (const proposal of proposals) {
    if ('problem' in proposal) {
      settled[proposal.onlyRepairs ? 'harmless' : 'blocking'].push(proposal.problem);
      continue;
    }
    const { task, statusError } = proposal;
    const relief = statusError && (await blockers.reliefFor(task, statusError));
    const suppliers = statusError ? suppliersOf(task, statusError, changing) : [];
    const note =
      relief?.note ?? (statusError && (await whatItNeeds(planning, task, statusError, suppliers, namespace)));
    if (note) {
      task.change.notes.push(`Not checked yet: ${note}.`);
      settled.unblockers.set(task.declared, { blockers: relief?.tasks ?? [], suppliers });
    }
    if (!statusError || note) {
      settled.declarations.push(task);
      continue;
    }
    const onlyRepairs = task.type === 'put' && task.onlyRepairs;
    settled[onlyRepairs ? 'harmless' : 'blocking'].push(...explain(task, statusError, removals));
    settled.retryable ||= reactionTo(statusError) === 'retry';
  }
  return settled;
}

function suppliersOf(blocked: Declaration, statusError: StatusError, changing: Task[]): Declaration[] {
  const isNeeded = prerequisiteOf(blocked.declared, statusError);
  return changing
    .filter(isDeclaration)
    .filter((task) => task !== blocked && isSubstantial(task) && isNeeded?.(task.declared.object));
}

async function whatItNeeds(
  planning: Planning,
  { declared }: Declaration,
  statusError: StatusError,
  [own]: Declaration[],
  namespace: CreateNamespace | undefined,
): Promise<string | undefined> {
  const isNeeded = prerequisiteOf(declared, statusError);
  const created = namespace && isNeeded?.(namespace.object) ? namespace.object : undefined;
  const supplier =
    own?.declared.object ??
    created ??
    (isNeeded && (await supplierInSibling(planning, isNeeded, missingNameIn(statusError))));
  return supplier && `it needs ${supplier.kind}/${supplier.metadata.name}, which comes with this change`;
}

/** A supplier that another stack declares counts if the cluster lacks it, or holds it with another schema. */
async function supplierInSibling(
  { siblings, stack, cluster, discovery }: Planning,
  isNeeded: Prerequisite,
  missingName: string | undefined,
): Promise<KubeObject | undefined> {
  const supplier = (await siblings.outOfSync()).find(isNeeded, stack.name, missingName);
  const resource = supplier && discovery.versionsOf(idOf(supplier))[0];
  if (!supplier || !resource) return undefined;
  const { name, namespace = '' } = supplier.metadata;
  const live = await cluster.get(resource, { name, namespace: resource.namespaced ? namespace : '' });
  const schemasOf = (crd: KubeObject) => listAt(crd, 'spec', 'versions').map((version) => valueAt(version, 'schema'));
  return live &&
    !live.object.metadata.deletionTimestamp &&
    isDeepStrictEqual(schemasOf(live.object), schemasOf(supplier))
    ? undefined
    : supplier;
}

function explain({ declared }: Declaration, statusError: StatusError, removals: Removal[]): ObjectProblem[] {
  const holder = removals.find((task) => task.type === 'delete' && collidesWith(statusError, task.live.object));
  if (!holder) return explainStatusError(declared, statusError);
  const field = statusError.causes[0]?.field;
  const message = `${field} is held by ${nameOf(holder.change)}, which is deleted only after all writes. Merge that removal first, and add this in a second change.`;
  return [problemAt(declared, message, field)];
}
