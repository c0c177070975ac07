import type { Change } from '../../model/plan.ts';
import type { Planned, Work } from '../plan/plan.ts';
import { changeOf, type Declaration, isDeclaration } from '../task.ts';

/** Whether a correction can carry out a task: one write that gives an object back what this stack last applied to it. */
export function isCorrectable({ observedObjects }: Work, task: Declaration): boolean {
  if (task.type !== 'put' || !task.onlyRepairs || task.change.action === 'unchanged') return false;
  const observed = observedObjects.get(task.declared.key);
  const isLeaving = observed?.goesWith || task.live?.object.metadata.deletionTimestamp;
  return observed?.found !== 'theirs' && !isLeaving;
}

/** The plan with only the chosen repairs left to do. It runs no hook, and deletes, replaces and forgets nothing. */
export function asCorrection({ plan, work }: Planned, isChosen: (change: Change) => boolean): Planned {
  if (!work) return { plan };
  const declarations = work.tasks.filter(isDeclaration).map((task): Declaration => {
    if (isCorrectable(work, task) && isChosen(task.change)) return task;
    const { declared, live } = task;
    return { type: 'keep', change: changeOf(declared.id, { action: 'unchanged' }), declared, live };
  });
  const isNeeded = (namespace: string) =>
    declarations.some(({ type, change }) => type === 'put' && change.namespace === namespace);
  const namespaces = work.tasks.filter(({ type, change }) => type === 'create-namespace' && isNeeded(change.name));
  const tasks = [...namespaces, ...declarations];
  const changes = tasks.map(({ change }) => change);
  return { plan: { ...plan, changes }, work: { ...work, tasks, round: undefined, isPartial: undefined } };
}
