import { coversStack, type Policy } from '../config/policies.ts';
import type { Stack } from '../config/stacks.ts';
import { InputError, type Problem } from '../model/errors.ts';
import { listAt, textAt } from '../model/json.ts';
import { loadCel } from '../scripting/load.ts';
import type { Document } from './yaml/documents.ts';

/** Compiles each policy in lockstep.yaml. A file with none does not pay for loading CEL. */
export async function checkPolicies({ value, placeOf }: Document): Promise<Problem[]> {
  const written = listAt(value, 'policies');
  if (written.length === 0) return [];
  const { compilePolicy } = await loadCel();
  const names = written.map((policy) => textAt(policy, 'name'));
  return written.flatMap((policy, index) => {
    const problems: Problem[] = [];
    const complain = (key: string, cause: string) =>
      problems.push({ message: `${key}: ${cause}`, ...placeOf(['policies', index, key]) });
    const [name, expression] = [names[index], textAt(policy, 'expression')];
    if (name && names.indexOf(name) < index) complain('name', `two policies are named "${name}". Rename one.`);
    try {
      if (expression) compilePolicy(expression);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      complain('expression', error.message);
    }
    return problems;
  });
}

/** A stack holds its policies, so a change to one of them touches the stack. */
export function withPolicies(stack: Stack, all: Policy[]): Stack {
  const policies = all.filter((policy) => coversStack(policy, stack));
  return policies.length > 0 ? { ...stack, policies } : stack;
}
