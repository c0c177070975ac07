import type { ASTNode } from '@marcbachmann/cel-js';
import { intercept, nodesOf } from './cel-nodes.ts';
import { limits, OverLimit } from './limits.ts';

/** The only operations whose result can be larger than what they read. */
const growing = ['+', 'list', 'call', 'rcall'];

/** `join` repeats its separator for each item, before its result can be weighed. */
const longestSeparator = 32;

/** Bounds the memory of one expression. The library has no such limit, so this weighs what each node of the tree gives. */
export class Budget {
  #left = 0;

  constructor(root: ASTNode) {
    for (const node of nodesOf(root)) {
      if (growing.includes(node.op)) this.#watch(node, (value) => this.#spend(value));
      const separator = node.op === 'rcall' && node.args[0] === 'join' ? node.args[2][0] : undefined;
      if (separator) this.#watch(separator, (value) => String(value).length > longestSeparator && this.#exhaust());
    }
  }

  run<Result>(evaluate: () => Result): Result {
    this.#left = limits.celValues;
    const result = evaluate();
    // CEL's || and exists() swallow errors.
    if (this.#left < 0) this.#exhaust();
    return result;
  }

  #spend(value: unknown): void {
    this.#left -= typeof value === 'string' || value instanceof Uint8Array ? value.length + 1 : 1;
    if (this.#left < 0) this.#exhaust();
    if (Array.isArray(value)) for (const item of value) this.#spend(item);
  }

  #exhaust(): never {
    this.#left = -1;
    throw new OverLimit('it needs too much memory');
  }

  #watch(node: ASTNode, see: (value: unknown) => void): void {
    intercept(node, (evaluate) => {
      if (this.#left < 0) this.#exhaust();
      const value = evaluate();
      see(value);
      return value;
    });
  }
}
