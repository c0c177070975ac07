import { waveOf } from '../../model/annotations.ts';
import { groupBy } from '../../model/group-by.ts';
import { typeOf } from '../../model/object.ts';
import type { Declared } from '../declared.ts';
import type { Phase } from '../hooks.ts';
import { tierOf } from '../order.ts';
import type { Work } from '../plan/plan.ts';
import { crdType } from '../prerequisites.ts';
import {
  type Declaration,
  type Delete,
  type Forget,
  isDeclaration,
  type Put,
  type Replace,
  type RunHook,
  type Task,
  type Terminating,
} from '../task.ts';

export type Step =
  | { do: 'write'; tasks: (Put | Replace)[] }
  | { do: 'run-hook'; task: RunHook; phase: Phase }
  /** Deletes the hooks that ask for it, and notes that the phase need not run again. */
  | { do: 'end-phase'; hooks: RunHook[]; phase: Phase }
  | { do: 'save' }
  /** Later steps run only if all of these get healthy. */
  | { do: 'wait'; tasks: Declaration[]; isReliedOn?: true }
  /** Later steps run only if all of these were applied. */
  | { do: 'confirm'; tasks: Declaration[] }
  | { do: 'remove'; tasks: (Delete | Forget)[] }
  | { do: 'await-gone'; tasks: (Delete | Terminating)[] };

interface StepOptions {
  waitForHealth: boolean;
  /** Whether an earlier run changed the object and never saw it healthy. */
  isRollingOut(task: Declaration): boolean;
}

export function stepsFor({ tasks, order }: Work, { waitForHealth, isRollingOut }: StepOptions): Step[] {
  const declarations = tasks.filter(isDeclaration);
  const ordinary = declarations.filter((task) => task.type !== 'hook');
  const hooks = declarations.filter((task) => task.type === 'hook');
  const rollouts = new Set(ordinary.filter((task) => task.change.action !== 'unchanged' || isRollingOut(task)));
  const ifWaiting = (...steps: Step[]) => (waitForHealth ? steps : []);

  const byDeclared = new Map(declarations.map((task) => [task.declared, task]));
  const tasksOf = (objects: Declared[]) => objects.flatMap((declared) => byDeclared.get(declared) ?? []);

  const steps: Step[] = [
    ...writeSteps(tasksOf(order.foundation), []),
    ...phaseSteps(hooks, 'pre'),
    ...order.groups.flatMap(({ objects, after }) => writeSteps(tasksOf(objects), tasksOf(after))),
    { do: 'confirm', tasks: hooks.some(({ due }) => due.length > 0) ? ordinary : [] },
    { do: 'end-phase', phase: 'sync', hooks: dueIn(hooks, 'sync') },
    ...phaseSteps(hooks, 'post'),
    // Deletes come only after this: old pods need their old ConfigMap until the rollout is done.
    ...(rollouts.size > 0 ? ifWaiting({ do: 'save' }, { do: 'wait', tasks: [...rollouts] }) : []),
    ...phaseSteps(hooks, 'healthy'),
    { do: 'confirm', tasks: declarations },
    ...removalSteps(tasks),
    ...ifWaiting(
      { do: 'await-gone', tasks: tasks.filter((task) => task.type === 'delete' || task.type === 'terminating') },
      { do: 'wait', tasks: ordinary.filter((task) => !rollouts.has(task)) },
    ),
  ];
  return steps.filter((step) => !('tasks' in step) || step.tasks.length > 0);
}

function writeSteps(group: Declaration[], after: Declaration[]): Step[] {
  const tasks = group.filter((task) => task.type === 'put' || task.type === 'replace');
  const hooks = dueIn(
    group.filter((task) => task.type === 'hook'),
    'sync',
  );
  if (tasks.length + hooks.length === 0) return [];
  return [
    { do: 'wait', tasks: after, isReliedOn: true },
    { do: 'write', tasks },
    { do: 'wait', tasks: tasks.filter(({ change }) => typeOf(change) === crdType) },
    ...hooks.map((task): Step => ({ do: 'run-hook', task, phase: 'sync' })),
  ];
}

function phaseSteps(all: RunHook[], phase: Phase): Step[] {
  const hooks = dueIn(all, phase);
  return [...hooks.map((task): Step => ({ do: 'run-hook', task, phase })), { do: 'end-phase', phase, hooks }];
}

function dueIn(hooks: RunHook[], phase: Phase): RunHook[] {
  const inOrder = (a: RunHook, b: RunHook) =>
    a.hook.weight - b.hook.weight || tierOf(a.change) - tierOf(b.change) || a.change.name.localeCompare(b.change.name);
  return hooks.filter(({ due }) => due.includes(phase)).sort(inOrder);
}

// An operator must outlive its custom resources to clear their finalizers, so each group is gone before the next goes.
function removalSteps(tasks: Task[]): Step[] {
  const deletes = tasks.filter((task) => task.type === 'delete' || task.type === 'terminating');
  // A Namespace or CRD goes last of all, whatever its wave.
  const rankOf = ({ change, live }: Delete | Terminating) =>
    tierOf(change) === 0 ? Number.MIN_SAFE_INTEGER : (waveOf(live.object) || 0) * 10 + tierOf(change);
  const groups = [...groupBy(deletes, rankOf)].sort(([a], [b]) => b - a).map(([, group]) => group);
  return [
    { do: 'remove', tasks: tasks.filter((task) => task.type === 'forget') },
    ...groups.flatMap((group, index): Step[] => {
      const due = group.filter((task) => task.type === 'delete');
      return due.length === 0
        ? []
        : [
            { do: 'await-gone', tasks: groups.slice(0, index).flat() },
            { do: 'remove', tasks: due },
          ];
    }),
  ];
}
