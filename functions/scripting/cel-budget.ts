import type { ASTNode } from '@marcbachmann/cel-js';
import { limits, OverLimit } from './limits.ts';

type Evaluate = (...args: unknown[]) => unknown;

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

  /** A node replaces its own `evaluate` when it first runs, so a plain wrapper would not last. */
  #watch(node: ASTNode, see: (value: unknown) => void): void {
    const earlier = Object.getOwnPropertyDescriptor(node, 'evaluate');
    let inner: Evaluate = Reflect.get(node, 'evaluate');
    const watched: Evaluate = (...args) => {
      if (this.#left < 0) this.#exhaust();
      const value = inner.apply(node, args);
      see(value);
      return value;
    };
    const replace = (next: Evaluate) => {
      inner = next;
    };
    Object.defineProperty(node, 'evaluate', { configurable: true, get: () => watched, set: earlier?.set ?? replace });
  }
}

function nodesOf(part: unknown): ASTNode[] {
  if (Array.isArray(part)) return part.flatMap(nodesOf);
  const isNode = typeof part === 'object' && part !== null && 'op' in part && 'args' in part;
  return isNode ? [part as ASTNode, ...nodesOf(part.args)] : [];
}
