import {
  type ASTNode,
  TypeError as CelTypeError,
  Environment,
  EvaluationError,
  ParseError,
  type ParseResult,
} from '@marcbachmann/cel-js';
import { InputError } from '../model/errors.ts';
import { isJsonObject, type Json, type JsonObject } from '../model/json.ts';
import { Budget } from './cel-budget.ts';
import { watchForSecrets } from './cel-secrets.ts';
import { OverLimit, withinTime } from './limits.ts';

/** A cause quotes only the expression, and never a value that it read. */
export type Answer =
  { value: boolean } | { error: 'missing field' | 'bad value' | 'secret value' | 'over limit'; cause: string };

/** Each top-level key of `variables` is a variable. Nothing else is in reach. */
export type Predicate = (variables: JsonObject) => Answer;

const language = { enableOptionalTypes: true, homogeneousAggregateLiterals: false };

const anyVariables = new Environment({ ...language, unlistedVariablesAreDyn: true });

const policyVariables = new Environment(language)
  .registerVariable('object', 'dyn')
  .registerVariable('oldObject', 'dyn')
  .registerVariable('action', 'string')
  .registerVariable('stack', 'map<string, string>');

const missingCodes = ['no_such_key', 'unknown_variable', 'index_out_of_bounds', 'optional_value_missing'];

/** Compiles a CEL expression that gives true or false. Throws an `InputError` with no place if it is none. */
export function compilePredicate(source: string): Predicate {
  return predicateOf(parse(anyVariables, source), source, 'is not there yet');
}

/** Like `compilePredicate`, for a policy's variables. An answer that rests on a masked value is an error, since it would be a guess. */
export function compilePolicy(source: string): Predicate {
  const evaluate = parse(policyVariables, source);
  const predicate = predicateOf(evaluate, source, 'is not there');
  const secrets: ASTNode[] = [];
  watchForSecrets(evaluate.ast, (node) => secrets.push(node));
  return (variables) => {
    const answer = predicate(variables);
    const [secret] = secrets.splice(0);
    return secret ? { error: 'secret value', cause: `${partOf(source, secret)} holds a secret value` } : answer;
  };
}

function parse(environment: Environment, source: string): ParseResult {
  const { valid, type, error } = environment.check(source);
  if (!valid) {
    const where = error?.range ? ` at character ${error.range.start + 1}` : '';
    throw new InputError(`this is not valid CEL${where}: ${error?.summary ?? 'it is nested too deeply'}. Correct it.`);
  }
  if (type !== 'bool' && type !== 'dyn')
    throw new InputError(`this gives a value of type ${type}. Write an expression that is true or false.`);
  return environment.parse(source);
}

function predicateOf(evaluate: ParseResult, source: string, isMissing: string): Predicate {
  const budget = new Budget(evaluate.ast);
  return (variables) => {
    try {
      const input = toCel(variables) as Map<string, unknown>;
      const value: unknown = withinTime(() => budget.run(() => evaluate(input)));
      return typeof value === 'boolean' ? { value } : { error: 'bad value', cause: 'it gives neither true nor false' };
    } catch (error) {
      return explain(error, source, isMissing);
    }
  };
}

function explain(error: unknown, source: string, isMissing: string): Answer {
  if (error instanceof OverLimit) return { error: 'over limit', cause: error.message };
  const isOfCel = error instanceof EvaluationError || error instanceof CelTypeError || error instanceof ParseError;
  if (!isOfCel) return { error: 'bad value', cause: 'it cannot be evaluated' };
  const part = partOf(source, error.node ?? error.range ?? {});
  return missingCodes.includes(error.code)
    ? { error: 'missing field', cause: `${part} ${isMissing}` }
    : { error: 'bad value', cause: `${part} cannot be evaluated (${error.code.replaceAll('_', ' ')})` };
}

function partOf(source: string, { start, end }: { start?: number; end?: number }): string {
  return source.slice(start, end).replace(/\s+/g, ' ');
}

/** CEL tells integers from doubles. A `Map` keeps keys such as `constructor` apart from JavaScript's own. */
function toCel(value: Json | undefined): unknown {
  if (typeof value === 'number') return Number.isSafeInteger(value) ? BigInt(value) : value;
  if (Array.isArray(value)) return value.map(toCel);
  return isJsonObject(value) ? new Map(Object.entries(value).map(([key, child]) => [key, toCel(child)])) : value;
}
