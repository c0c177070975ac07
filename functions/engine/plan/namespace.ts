import type { Stack } from '../../config/stacks.ts';
import { isStatusError, reactionTo } from '../../kubernetes/failures.ts';
import { InputError } from '../../model/errors.ts';
import { idOf, keyOf, nameOf, type ObjectId } from '../../model/object.ts';
import type { Declared } from '../declared.ts';
import { Sensitivity } from '../fields/sensitive.ts';
import { namespaceNamed } from '../siblings.ts';
import { summarizeStatusError } from '../status-errors.ts';
import { type CreateNamespace, changeOf } from '../task.ts';
import { describeChange } from './describe.ts';
import { checkCreate } from './dry-run.ts';
import { describeLimit, limitOn, type Planning } from './request.ts';

const note = 'The stack asks for it with createNamespace. Lockstep will not own, change or delete it.';

export function isCreatedFor(stack: Stack, id: ObjectId): boolean {
  return stack.createNamespace === true && keyOf(id) === keyOf(idOf(namespaceNamed(stack.namespace)));
}

/** Undefined unless the stack asks for its namespace, does not declare it, and the cluster lacks it. */
export async function planNamespace(planning: Planning, declared: Declared[]): Promise<CreateNamespace | undefined> {
  const { stack, cluster, discovery } = planning;
  if (!stack.createNamespace || declared.some(({ id }) => isCreatedFor(stack, id))) return undefined;
  const object = namespaceNamed(stack.namespace);
  const id = idOf(object);
  const refusal = (cause: string) => new InputError(`${nameOf(id)} cannot be created for createNamespace: ${cause}`);
  const limit = limitOn(planning, id);
  if (limit) throw refusal(describeLimit(limit));
  const [resource] = discovery.versionsOf(id);
  // An identity that is confined to its namespace may not read it. If it is missing, the stack's objects will tell.
  const isThere = (error: unknown) => isStatusError(error, 403) || Promise.reject(error);
  if (!resource || (await cluster.get(resource, id).catch(isThere))) return undefined;
  const statusError = await checkCreate(planning, { resource, object });
  if (statusError)
    throw reactionTo(statusError) === 'retry' ? statusError : refusal(summarizeStatusError(statusError, false));

  const fields = describeChange(undefined, object, new Sensitivity(id, [], []));
  const change = changeOf(id, { action: 'create', cause: causeOf(planning), fields, notes: [note] });
  return { type: 'create-namespace', change, resource, object };
}

function causeOf({ stack, state, baseline }: Planning) {
  if (state?.objects.some(({ namespace }) => namespace === stack.namespace)) return 'drift';
  return baseline?.stack.createNamespace && baseline.stack.namespace === stack.namespace ? 'backlog' : 'edit';
}
