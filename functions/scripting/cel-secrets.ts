import type { ASTNode } from '@marcbachmann/cel-js';
import { hiddenValue } from '../model/plan.ts';
import { intercept, nodesOf } from './cel-nodes.ts';

/** Calls `onRead` when the expression reads a masked value. Asking whether a key exists reads none. */
export function watchForSecrets(root: ASTNode, onRead: (node: ASTNode) => void): void {
  const nodes = nodesOf(root);
  // A comparison reads all that its operands hold, unless one of them is null.
  const compared = nodes.flatMap((node) => {
    if (node.op === 'in') return [node.args[0]];
    const isComparison = node.op === '==' || node.op === '!=';
    return isComparison && !node.args.some(({ op, args }) => op === 'value' && args === null) ? node.args : [];
  });
  for (const node of nodes.filter(({ op }) => op !== 'value')) {
    const isRead = compared.includes(node) ? holdsSecret : isSecretOrListOfThem;
    intercept(node, (evaluate) => {
      const value = evaluate();
      if (isRead(value)) onRead(node);
      return value;
    });
  }
}

function isSecretOrListOfThem(value: unknown): boolean {
  return [value].flat().includes(hiddenValue);
}

function holdsSecret(value: unknown): boolean {
  return value instanceof Map || Array.isArray(value) ? [...value.values()].some(holdsSecret) : value === hiddenValue;
}
