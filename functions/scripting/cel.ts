import { TypeError as CelTypeError, Environment, EvaluationError, ParseError } from '@marcbachmann/cel-js';
import { InputError } from '../model/errors.ts';
import { isJsonObject, type Json, type JsonObject } from '../model/json.ts';
import { Budget } from './cel-budget.ts';
import { OverLimit, withinTime } from './limits.ts';

/** A cause quotes only the expression, and never a value that it read. */
export type Answer = { value: boolean } | { error: 'missing field' | 'bad value' | 'over limit'; cause: string };

/** Each top-level key of `variables` is a variable. Nothing else is in reach. */
export type Predicate = (variables: JsonObject) => Answer;

const language = { enableOptionalTypes: true, homogeneousAggregateLiterals: false };

const anyVariables = new Environment({ ...language, unlistedVariablesAreDyn: true });

const policyVariables = new Environment(language)
  .registerVariable('object', 'dyn')
  .registerVariable('oldObject', 'dyn')
  .registerVariable('action', 'string')
  .registerVariable('stack', 'dyn');

const missingCodes = ['no_such_key', 'unknown_variable', 'index_out_of_bounds', 'optional_value_missing'];

/** Compiles a CEL expression that gives true or false. Throws an `InputError` with no place if it is none. */
export function compilePredicate(source: string): Predicate {
  return compile(anyVariables, source);
}

/** Like `compilePredicate`, but a variable that a policy does not get is a mistake. */
export function compilePolicy(source: string): Predicate {
  return compile(policyVariables, source);
}

function compile(environment: Environment, source: string): Predicate {
  const { valid, type, error } = environment.check(source);
  if (!valid) {
    const where = error?.range ? ` at character ${error.range.start + 1}` : '';
    throw new InputError(`this is not valid CEL${where}: ${error?.summary ?? 'it is nested too deeply'}. Correct it.`);
  }
  if (type !== 'bool' && type !== 'dyn')
    throw new InputError(`this gives a value of type ${type}. Write an expression that is true or false.`);

  const evaluate = environment.parse(source);
  const budget = new Budget(evaluate.ast);
  return (variables) => {
    try {
      const input = toCel(variables) as Map<string, unknown>;
      const value: unknown = withinTime(() => budget.run(() => evaluate(input)));
      return typeof value === 'boolean' ? { value } : { error: 'bad value', cause: 'it gives neither true nor false' };
    } catch (error) {
      return explain(error, source);
    }
  };
}

function explain(error: unknown, source: string): Answer {
  if (error instanceof OverLimit) return { error: 'over limit', cause: error.message };
  const isOfCel = error instanceof EvaluationError || error instanceof CelTypeError || error instanceof ParseError;
  if (!isOfCel) return { error: 'bad value', cause: 'it cannot be evaluated' };
  const { start, end } = error.node ?? error.range ?? {};
  const part = source.slice(start, end).replace(/\s+/g, ' ');
  return missingCodes.includes(error.code)
    ? { error: 'missing field', cause: `${part} is not there yet` }
    : { error: 'bad value', cause: `${part} cannot be evaluated (${error.code.replaceAll('_', ' ')})` };
}

/** CEL tells integers from doubles. A `Map` keeps keys such as `constructor` apart from JavaScript's own. */
function toCel(value: Json | undefined): unknown {
  if (typeof value === 'number') return Number.isSafeInteger(value) ? BigInt(value) : value;
  if (Array.isArray(value)) return value.map(toCel);
  return isJsonObject(value) ? new Map(Object.entries(value).map(([key, child]) => [key, toCel(child)])) : value;
}
