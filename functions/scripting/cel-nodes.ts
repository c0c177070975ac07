import type { ASTNode } from '@marcbachmann/cel-js';

type Evaluate = (...args: unknown[]) => unknown;

export function nodesOf(part: unknown): ASTNode[] {
  if (Array.isArray(part)) return part.flatMap(nodesOf);
  const isNode = typeof part === 'object' && part !== null && 'op' in part && 'args' in part;
  return isNode ? [part as ASTNode, ...nodesOf(part.args)] : [];
}

/** Calls `around` for each evaluation. A node replaces its own `evaluate` when it first runs, so a plain wrapper would not last. */
export function intercept(node: ASTNode, around: (evaluate: () => unknown) => unknown): void {
  const earlier = Object.getOwnPropertyDescriptor(node, 'evaluate');
  let inner: Evaluate = Reflect.get(node, 'evaluate');
  const watched: Evaluate = (...args) => around(() => inner.apply(node, args));
  const replace = (next: Evaluate) => {
    inner = next;
  };
  Object.defineProperty(node, 'evaluate', { configurable: true, get: () => watched, set: earlier?.set ?? replace });
}
