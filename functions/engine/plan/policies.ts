import { keyOf, nameOf } from '../../model/object.ts';
import type { Declared } from '../declared.ts';
import { Sensitivity } from '../fields/sensitive.ts';
import { compilePolicies, type JudgedChange, type PolicyAction } from '../policies.ts';
import type { ObjectProblem } from '../status-errors.ts';
import type { Task } from '../task.ts';
import type { ObservedObject } from './observe.ts';
import type { Planning } from './request.ts';

/** Gives the violations that are errors, and adds the others to their change's warnings. */
export async function enforcePolicies(
  { stack, basePolicies = [] }: Planning,
  observedObjects: Map<string, ObservedObject>,
  tasks: Task[],
): Promise<ObjectProblem[]> {
  const policies = [...basePolicies, ...(stack.policies ?? [])];
  if (policies.length === 0) return [];
  const judge = await compilePolicies(policies, stack);
  const problems: ObjectProblem[] = [];
  for (const task of tasks) {
    const { change } = task;
    const sensitivity = observedObjects.get(keyOf(change))?.sensitivity ?? new Sensitivity(change, [], []);
    // A policy that a pull request drops judges only its own edits. Otherwise an earlier merge that the policy holds
    // would fail the very pull request that lets it through.
    const violations = judgedChangesOf(task, sensitivity)
      .flatMap(judge)
      .filter(({ policy }) => change.cause === 'edit' || !basePolicies.includes(policy));
    const causesAt = (level: string) =>
      new Set(violations.flatMap(({ policy, cause }) => (policy.level === level ? cause : [])));
    const subject = nameOf(change);
    for (const cause of causesAt('error'))
      problems.push({ message: `${subject}: ${cause}`, ...change.source, subject, cause });
    for (const cause of causesAt('warning')) change.warnings.push(cause.replace(/^the/, 'The'));
  }
  return problems;
}

function judgedChangesOf(task: Task, observed: Sensitivity): JudgedChange[] {
  const actions = actionsOf(task);
  if (actions.length === 0) return [];
  const known = { id: task.change, actions, live: 'live' in task ? task.live?.object : undefined };
  if (!('declared' in task))
    return [{ ...known, object: 'object' in task ? task.object : undefined, sensitivity: observed }];
  const forms: Declared[] = task.type === 'hook' ? [...new Set(task.due.values())] : [task.declared];
  return forms.map(({ object, sensitivity }) => ({ ...known, object, sensitivity: observed.with(sensitivity) }));
}

function actionsOf({ change: { action, needsApproval } }: Task): PolicyAction[] {
  switch (action) {
    case 'unchanged':
    case 'forget':
      return [];
    case 'adopt':
      return ['adopt', 'update'];
    case 'replace':
      // Only a hook that runs again needs no approval, and that loses nothing.
      return needsApproval ? ['replace', 'update', 'create', 'delete'] : ['replace', 'update', 'create'];
    default:
      return [action];
  }
}
