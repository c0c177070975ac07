import type { Problem } from '../model/errors.ts';
import { InputError } from '../model/errors.ts';
import { inMebibytes, limits } from './limits.ts';
import type { Destination, Tree } from './tree.ts';

/** What one walk over a stack's files has met. */
export class Survey {
  readonly tree: Tree;
  /** The paths whose content, presence or absence decided the walk. */
  readonly inputs = new Set<string>();
  readonly errors: Problem[] = [];
  readonly #counted = new Set<string>();
  #bytes = 0;

  constructor(tree: Tree) {
    this.tree = tree;
  }

  get overLimit(): boolean {
    return this.#counted.size > limits.filesInStack || this.#bytes > limits.stackBytes;
  }

  /** Notes what the work throws about its input as errors. */
  async attempt<Result>(work: () => Promise<Result>): Promise<Result | undefined> {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      this.errors.push(...error.problems);
      return undefined;
    }
  }

  /** Notes the way there as inputs, and a refusal as an error. Past the stack's limits, refuses every path. */
  async follow(path: string): Promise<Destination> {
    const found = await this.tree.follow(path);
    for (const step of found.via) this.inputs.add(step);
    if (found.type === 'file') this.inputs.add(found.path);
    if (found.type === 'refused') this.errors.push(found.problem);
    const wasOver = this.overLimit;
    if (!this.#counted.has(path) && found.type === 'file') this.#bytes += found.size ?? 0;
    this.#counted.add(path);
    if (!this.overLimit) return found;
    if (!wasOver) this.errors.push(tooMuch);
    return { type: 'refused', problem: tooMuch, via: found.via };
  }
}

const tooMuch = {
  message: `The stack reads more than ${limits.filesInStack} files or ${inMebibytes(limits.stackBytes)}. Split it.`,
};
