import { waveOf } from '../../model/annotations.ts';
import { groupBy } from '../../model/group-by.ts';
import { typeOf } from '../../model/object.ts';
import { isAdmissionRule } from '../admission.ts';
import type { Declared } from '../declared.ts';
import type { Phase } from '../hooks.ts';
import { tierOf } from '../order.ts';
import type { Work } from '../plan/plan.ts';
import { crdType } from '../prerequisites.ts';
import type { HookForm } from '../task.ts';
import {
  type CreateNamespace,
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

export interface DueHook {
  task: RunHook;
  form: HookForm;
}

export type Step =
  | { do: 'create-namespace'; tasks: CreateNamespace[] }
  | { do: 'write'; tasks: (Put | Replace)[] }
  | ({ do: 'run-hook'; phase: Phase } & DueHook)
  /** Deletes the hooks that ask for it, and notes that the phase need not run again. */
  | { do: 'end-phase'; hooks: DueHook[]; phase: Phase }
  | { do: 'save' }
  /** Later steps run only if all of these get healthy. */
  | { do: 'wait'; tasks: Declaration[]; isReliedOn?: true }
  /** Later steps run only if all of these were applied. */
  | { do: 'confirm'; tasks: Task[] }
  | { do: 'remove'; tasks: (Delete | Forget)[] }
  | { do: 'await-gone'; tasks: (Delete | Terminating)[] };

interface StepOptions {
  waitForHealth: boolean;
  /** Whether an earlier run changed the object and never saw it healthy. */
  isRollingOut(task: Declaration): boolean;
}

export function stepsFor(work: Work, { waitForHealth, isRollingOut }: StepOptions): Step[] {
  const { tasks, order } = work;
  const declarations = tasks.filter(isDeclaration);
  const ordinary = declarations.filter((task) => task.type !== 'hook');
  const hooks = declarations.filter((task) => task.type === 'hook');
  const rollouts = new Set(ordinary.filter((task) => task.change.action !== 'unchanged' || isRollingOut(task)));
  const ifWaiting = (...steps: Step[]) => (waitForHealth ? steps : []);

  const byDeclared = new Map(declarations.map((task) => [task.declared, task]));
  const tasksOf = (objects: Declared[]) => objects.flatMap((declared) => byDeclared.get(declared) ?? []);

  const steps: Step[] = [
    { do: 'create-namespace', tasks: tasks.filter((task) => task.type === 'create-namespace') },
    ...writeSteps(work, tasksOf(order.foundation), []),
    // A chart's pre hooks need what it also declares as a hook.
    ...writeSteps(
      work,
      ordinary.filter(({ declared }) => declared.otherForms.length > 0),
      [],
    ),
    ...phaseSteps(work, hooks, 'pre'),
    ...order.groups.flatMap(({ objects, after }) => writeSteps(work, tasksOf(objects), tasksOf(after))),
    { do: 'confirm', tasks: hooks.some(({ due }) => due.size > 0) ? ordinary : [] },
    { do: 'end-phase', phase: 'sync', hooks: dueIn(hooks, 'sync') },
    ...phaseSteps(work, hooks, 'post'),
    // Deletes come only after this: old pods need their old ConfigMap until the rollout is done.
    ...(rollouts.size > 0 ? ifWaiting({ do: 'save' }, { do: 'wait', tasks: [...rollouts] }) : []),
    ...phaseSteps(work, hooks, 'healthy'),
    { do: 'confirm', tasks: declarations },
    ...removalSteps(tasks),
    ...ifWaiting(
      { do: 'await-gone', tasks: tasks.filter((task) => task.type === 'delete' || task.type === 'terminating') },
      { do: 'wait', tasks: ordinary.filter((task) => !rollouts.has(task)) },
    ),
  ];
  return steps.filter((step) => !('tasks' in step) || step.tasks.length > 0);
}

function writeSteps(work: Work, group: Declaration[], after: Declaration[]): Step[] {
  const tasks = group.filter((task) => task.type === 'put' || task.type === 'replace');
  const hooks = dueIn(
    group.filter((task) => task.type === 'hook'),
    'sync',
  );
  if (tasks.length + hooks.length === 0) return [];
  return [
    { do: 'wait', tasks: after, isReliedOn: true },
    ...unblockSteps(work, [...tasks, ...hooks.map(({ task }) => task)]),
    { do: 'write', tasks },
    { do: 'wait', tasks: tasks.filter(({ change }) => typeOf(change) === crdType) },
    ...hooks.map((hook): Step => ({ do: 'run-hook', ...hook, phase: 'sync' })),
  ];
}

/** What repairs or removes the cause of a refusal is moved ahead of the refused objects, whatever its own turn. */
function unblockSteps({ unblockers, order, tasks: all }: Work, blocked: Declaration[]): Step[] {
  const first = new Set(
    blocked.flatMap(({ declared }) => {
      const { blockers = [], suppliers = [] } = unblockers.get(declared) ?? {};
      // A supplier is only a guess, so it overtakes neither a hook nor a wave.
      const isNear = (supplier: Declaration) =>
        !declared.hook && waveOf(supplier.declared.object) === waveOf(declared.object);
      return [...blockers, ...suppliers.filter(isNear)];
    }),
  );
  const tasks = first.size > 0 ? all.filter((task) => first.has(task)) : [];
  const deletes = tasks.filter((task) => task.type === 'delete');
  const writes = tasks
    .filter((task) => task.type === 'put' || task.type === 'replace')
    .filter(({ declared }) => !unblockers.has(declared) && !order.needs.has(declared));
  const tiers = [...groupBy(writes, ({ change }) => tierOf(change))].sort(([a], [b]) => a - b);
  return [
    { do: 'remove', tasks: deletes },
    ...tiers.map(([, tasks]): Step => ({ do: 'write', tasks })),
    { do: 'confirm', tasks: [...deletes, ...writes] },
  ];
}

function phaseSteps(work: Work, all: RunHook[], phase: Phase): Step[] {
  const hooks = dueIn(all, phase);
  return [
    ...unblockSteps(
      work,
      hooks.map(({ task }) => task),
    ),
    ...hooks.map((hook): Step => ({ do: 'run-hook', ...hook, phase })),
    { do: 'end-phase', phase, hooks },
  ];
}

function dueIn(hooks: RunHook[], phase: Phase): DueHook[] {
  const inOrder = ({ form: a }: DueHook, { form: b }: DueHook) =>
    a.hook.weight - b.hook.weight || tierOf(a.id) - tierOf(b.id) || a.id.name.localeCompare(b.id.name);
  return hooks
    .flatMap((task) => {
      const form = task.due.get(phase);
      return form ? { task, form } : [];
    })
    .sort(inOrder);
}

// An operator must outlive its custom resources to clear their finalizers, so each group is gone before the next goes.
function removalSteps(tasks: Task[]): Step[] {
  const deletes = tasks.filter((task) => task.type === 'delete' || task.type === 'terminating');
  // A webhook or a policy that is leaving must not refuse the rest, and a forget is a write too.
  const isRule = (task: Delete | Terminating): task is Delete => task.type === 'delete' && isAdmissionRule(task.change);
  // A Namespace or CRD goes last of all, whatever its wave.
  const rankOf = (task: Delete | Terminating) => {
    if (isRule(task)) return Number.MAX_SAFE_INTEGER;
    const tier = tierOf(task.change);
    return tier === 0 ? Number.MIN_SAFE_INTEGER : (waveOf(task.live.object) || 0) * 10 + tier;
  };
  const groups = [...groupBy(deletes, rankOf)].sort(([a], [b]) => b - a).map(([, group]) => group);
  return [
    { do: 'remove', tasks: deletes.filter(isRule) },
    { do: 'remove', tasks: tasks.filter((task) => task.type === 'forget') },
    ...groups.flatMap((group, index): Step[] => {
      const due = group.filter((task): task is Delete => task.type === 'delete' && !isAdmissionRule(task.change));
      return due.length === 0
        ? []
        : [
            { do: 'await-gone', tasks: groups.slice(0, index).flat() },
            { do: 'remove', tasks: due },
          ];
    }),
  ];
}
