import pMap from 'p-map';
import { concurrency } from '../../kubernetes/api.ts';
import { ClusterError, isStatusError, Unreachable } from '../../kubernetes/failures.ts';
import { InputError, type Problem } from '../../model/errors.ts';
import { keyOf, nameOf } from '../../model/object.ts';
import type { Result } from '../../model/run.ts';
import type { ObjectProblem } from '../status-errors.ts';
import { explainStatusError, problemAt, summarizeStatusError } from '../status-errors.ts';
import { isDeclaration, type Task } from '../task.ts';
import type { Context } from './context.ts';

const verbs: Record<string, string> = { delete: 'Deleting', forget: 'Forgetting' };

/** Tries tasks, and knows at every moment what came of each. */
export class Attempts {
  readonly results = new Map<Task, Result>();
  readonly failures: ObjectProblem[] = [];
  readonly #context: Context;
  readonly #broken = new Set<Task>();

  constructor(context: Context) {
    this.#context = context;
  }

  /** Lets every request that is under way finish before it throws, or state would miss what they confirm. */
  async all<T extends Task>(tasks: T[], work: (task: T) => Promise<void>): Promise<void> {
    const due = tasks.filter((task) => !this.results.has(task));
    const [first, ...more] = due;
    const verb = verbs[first?.type ?? ''] ?? 'Applying';
    if (first) this.#context.log.info(`${verb} ${more.length === 0 ? nameOf(first.change) : `${due.length} objects`}`);
    const endings: unknown[] = [];
    const attempt = async (task: T) => {
      if (endings.length === 0 && (await this.one(task, () => work(task)))) this.results.set(task, 'applied');
    };
    await pMap(due, (task) => attempt(task).catch((error) => endings.push(error)), { concurrency });
    if (endings.length > 0) throw endings[0];
  }

  /** False if `work` failed or gave problems. Throws an error that is not about this one object. */
  async one(task: Task, work: () => Promise<Problem[]> | Promise<void>): Promise<boolean> {
    try {
      const problems = (await work()) ?? [];
      this.failures.push(...problems);
      if (problems.length > 0) this.results.set(task, 'failed');
      return problems.length === 0;
    } catch (error) {
      const problems = this.#explain(task, error);
      const isInDoubt = this.#context.planning.cluster.inDoubt.has(keyOf(task.change));
      this.results.set(task, isInDoubt ? 'unknown' : problems || error instanceof Unreachable ? 'failed' : 'skipped');
      this.#broken.add(task);
      if (!problems) throw error;
      this.failures.push(...problems);
      return false;
    }
  }

  /** A write of the task may still land, or it stopped half way and may have left an object that no entry names. */
  mustStayPending(task: Task): boolean {
    const { inDoubt, touched } = this.#context.planning.cluster;
    const key = keyOf(task.change);
    return inDoubt.has(key) || (this.#broken.has(task) && touched.has(key));
  }

  #explain(task: Task, error: unknown): Problem[] | undefined {
    const about = (message: string) => [
      isDeclaration(task) ? problemAt(task.declared, message) : { message: `${nameOf(task.change)}: ${message}` },
    ];
    if (isStatusError(error)) {
      if (isDeclaration(task)) return explainStatusError(task.declared, error);
      if (task.type === 'create-namespace') return about(summarizeStatusError(error, false));
      const live = task.type === 'forget' ? task.labelled?.live : task.live;
      const sensitivity = this.#context.observedObjects.get(keyOf(task.change))?.sensitivity;
      return about(summarizeStatusError(error, !live || !sensitivity || sensitivity.guards(live.object)));
    }
    const isAboutObject =
      error instanceof InputError || (error instanceof ClusterError && !(error instanceof Unreachable));
    return isAboutObject ? about(error.message) : undefined;
  }
}
