import type { Confirmed } from '../../kubernetes/cluster.ts';
import type { Problem } from '../../model/errors.ts';
import { nameOf } from '../../model/object.ts';
import type { Change } from '../../model/plan.ts';
import { remember } from '../../model/remember.ts';
import type { Declared } from '../declared.ts';
import type { Phase } from '../hooks.ts';
import type { Dependents } from '../plan/dependents.ts';
import type { HookForm } from '../task.ts';
import { type Declaration, type Delete, type Forget, isDeclaration, type RunHook, type Task } from '../task.ts';
import { Attempts } from './attempts.ts';
import type { Watched } from './check-health.ts';
import type { Context } from './context.ts';
import { discardHook, runHook } from './hooks.ts';
import { forget, remove, searchDependents } from './remove.ts';
import { createNamespace } from './requests.ts';
import type { HealthFindings } from './run-health.ts';
import type { DueHook, Step } from './steps.ts';
import { awaitGone, awaitHealth } from './wait.ts';
import { secretFieldsOf, write } from './write.ts';

/** Runs steps, and keeps the inventory up to date, so that the run can stop at any moment. */
export class Executor {
  readonly attempts: Attempts;
  readonly findings: HealthFindings = { errors: [], unknown: [], suspended: [] };
  readonly #context: Context;
  /** The tasks that send requests. */
  readonly #due: Task[];
  readonly #byDeclared: Map<Declared, Declaration>;
  readonly #written = new Map<Task, Confirmed>();
  readonly #healthy = new Set<Task>();
  readonly #searches = new Map<Phase, Dependents>();

  constructor(context: Context, isApproved: (change: Change) => boolean) {
    this.#context = context;
    this.#byDeclared = new Map(context.tasks.filter(isDeclaration).map((task) => [task.declared, task]));
    this.attempts = new Attempts(context);
    for (const task of context.tasks) {
      const isIdle =
        task.type === 'keep' || task.type === 'terminating' || (task.type === 'hook' && task.due.size === 0);
      if (isIdle) this.attempts.results.set(task, 'applied');
      else if (task.change.needsApproval && !isApproved(task.change)) this.attempts.results.set(task, 'held');
    }
    this.#due = context.tasks.filter((task) => !this.attempts.results.has(task));
  }

  /** Records every object as pending before any request for it is sent. */
  async begin(horizon: number): Promise<void> {
    for (const task of this.#due.filter(({ type }) => type !== 'create-namespace')) {
      const secretFields = isDeclaration(task)
        ? secretFieldsOf(this.#context, task.declared, task.declared.object)
        : undefined;
      this.#context.inventory.markPending(task.change, { horizon, secretFields });
    }
    if (this.#due.length > 0) await this.#save([]);
  }

  end(): Promise<void> {
    return this.#save(this.#due);
  }

  /** False if the later steps must not run. Throws what ends the whole run. */
  async run(step: Step): Promise<boolean> {
    switch (step.do) {
      case 'create-namespace':
        await this.attempts.all(step.tasks, (task) => createNamespace(this.#context.planning, task));
        return step.tasks.every((task) => this.#isDone(task));
      case 'write':
        for (const task of step.tasks) this.#skipIfDependencyFailed(task);
        await this.attempts.all(step.tasks, async (task) => {
          this.#written.set(task, await write(this.#context, task));
        });
        return step.tasks.every((task) => this.#isDoneOrHeld(task));
      case 'run-hook':
        return this.#runHook(step.task, step.phase, step.form);
      case 'end-phase':
        return this.#endPhase(step.hooks, step.phase);
      case 'save':
        await this.#save(this.#due.filter((task) => this.attempts.results.has(task)));
        return true;
      case 'wait':
        return this.#wait(step.tasks, step.isReliedOn === true);
      case 'confirm':
        return step.tasks.every((task) => this.#isDone(task));
      case 'remove':
        return this.#remove(step.tasks);
      case 'await-gone': {
        const deleted = step.tasks.filter((task) => this.#isDone(task));
        return this.#note(await awaitGone(this.#context, deleted));
      }
    }
  }

  /** No more requests will be sent for `finished`. Those of them that are in no doubt stop being pending. */
  #save(finished: Task[]): Promise<void> {
    const { inventory, save } = this.#context;
    for (const task of finished) if (!this.attempts.mustStayPending(task)) inventory.close(task.change);
    return save();
  }

  /** The run goes on after the server rejects an unchanged object, so what depends on that object is skipped here. */
  #skipIfDependencyFailed(task: Declaration): void {
    const { results } = this.attempts;
    const failed = this.#context.order.needs.get(task.declared)?.find((need) => {
      const supplier = this.#byDeclared.get(need);
      return !need.hook && (!supplier || results.get(supplier) !== 'applied');
    });
    if (!failed || results.has(task)) return;
    results.set(task, 'skipped');
    task.change.notes.push(`It depends on ${nameOf(failed.id)}, which could not be applied.`);
  }

  async #remove(all: (Delete | Forget)[]): Promise<boolean> {
    const context = this.#context;
    // A held workload may still need its generated ConfigMap, whose delete nobody was asked about.
    const isAnyHeld = [...this.attempts.results.values()].includes('held');
    const tasks = all.filter(({ type, change }) => !isAnyHeld || type === 'forget' || change.needsApproval);
    await this.attempts.all(tasks, (task) => (task.type === 'delete' ? remove(context, task) : forget(context, task)));
    return tasks.every((task) => this.#isDoneOrHeld(task));
  }

  async #runHook(task: RunHook, phase: Phase, form: HookForm): Promise<boolean> {
    if (phase === 'sync') this.#skipIfDependencyFailed(task);
    if (this.attempts.results.has(task)) return false;
    this.#context.log.info(`Running the hook ${nameOf(task.change)}`);
    const search = remember(this.#searches, phase, () => searchDependents(this.#context));
    return this.attempts.one(task, () => runHook(this.#context, task, phase, form, search));
  }

  async #endPhase(hooks: DueHook[], phase: Phase): Promise<boolean> {
    const search = searchDependents(this.#context);
    for (const { task, form } of hooks.toReversed()) {
      if (form.hook.deleteOnSuccess && !(await this.attempts.one(task, () => discardHook(this.#context, form, search))))
        return false;
      if ([...task.due.keys()].at(-1) === phase) this.attempts.results.set(task, 'applied');
    }
    const { round } = this.#context;
    if (round && !round.done.includes(phase)) round.done = [...round.done, phase];
    return true;
  }

  async #wait(all: Declaration[], isReliedOn: boolean): Promise<boolean> {
    // A hook is waited for when it runs.
    const tasks = all.filter((task) => task.type !== 'hook' && !this.#healthy.has(task));
    const watched = tasks.flatMap((task): Watched[] => {
      const live = this.#written.get(task) ?? (task.type === 'keep' ? task.live : undefined);
      if (live) return [{ task, last: live.object, isReliedOn }];
      // A Job that its TTL removed before any run saw it finish.
      const entry = task.type === 'keep' ? this.#context.inventory.entry(task.change) : undefined;
      if (!entry?.rollout) return [];
      const { object } = task.declared;
      const last = { ...object, metadata: { ...object.metadata, uid: entry.uid, resourceVersion: '' } };
      return [{ task, last, goneAt: this.#context.clock.now(), isReliedOn }];
    });
    const { errors, unknown, suspended } = await awaitHealth(this.#context, watched);
    this.findings.unknown.push(...unknown);
    this.findings.suspended.push(...suspended);
    const isHealthy = this.#note(errors) && suspended.length === 0 && tasks.every((task) => this.#isDone(task));
    if (isHealthy) for (const task of tasks) this.#healthy.add(task);
    return isHealthy;
  }

  #isDoneOrHeld(task: Task): boolean {
    return this.#isDone(task) || this.attempts.results.get(task) === 'held';
  }

  #isDone(task: Task): boolean {
    return this.attempts.results.get(task) === 'applied' || (task.type === 'put' && task.onlyRepairs);
  }

  #note(healthErrors: Problem[]): boolean {
    this.findings.errors.push(...healthErrors);
    return healthErrors.length === 0;
  }
}
