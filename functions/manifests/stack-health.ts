import { healthExpressions } from '../config/health.ts';
import { InputError, type Problem } from '../model/errors.ts';
import { listAt, type Path, textAt } from '../model/json.ts';
import { loadCel } from '../scripting/load.ts';
import type { Document } from './yaml/documents.ts';

/** Compiles each expression under `health` in lockstep.yaml. A file with none does not pay for loading CEL. */
export async function checkHealthRules({ value, placeOf }: Document): Promise<Problem[]> {
  const lists: Path[] = [['health'], ...listAt(value, 'stacks').map((_, index) => ['stacks', index, 'health'])];
  const expressions = lists
    .flatMap((list) => listAt(value, ...list).map((_, index) => [...list, index]))
    .flatMap((rule) => healthExpressions.map((key) => ({ key, rule, source: textAt(value, ...rule, key) })));
  if (expressions.length === 0) return [];
  const { compilePredicate } = await loadCel();
  return expressions.flatMap(({ key, rule, source }) => {
    try {
      if (source) compilePredicate(source);
      return [];
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      return { message: `${key}: ${error.message}`, ...placeOf([...rule, key]) };
    }
  });
}
