import { isJsonObject, shorten, type Json } from '@belay/contracts';
import { compile } from './compile.ts';
import { withinCostLimit } from './cost.ts';
import { asExpressionError, ExpressionError } from './expression-error.ts';
import { celMap, fromCel, toCel } from './values.ts';
import { valueIn, type Scope, type Variable } from './variables.ts';

function valueOf(variable: Variable, value: unknown): unknown {
  if (variable !== 'now' || !isJsonObject(value)) return toCel(value);
  return celMap(Object.entries(value).map(([field, part]) => [field, fieldOfNow(field, part)]));
}

/** The fields of `now` must run with the types that they were checked as. */
function fieldOfNow(field: string, value: Json): unknown {
  if (field === 'time' && typeof value === 'string') return new Date(value);
  return typeof value === 'number' ? BigInt(value) : toCel(value);
}

/** The value of an expression. Throws only ExpressionError. */
export function evaluate(source: string, scope: Scope): Json {
  try {
    const { program, variables } = compile(source);
    const values: Scope = {};
    for (const variable of variables) values[variable] = valueOf(variable, valueIn(scope, variable));
    return fromCel(withinCostLimit(() => program(values)));
  } catch (error) {
    throw asExpressionError(error, source);
  }
}

/** Whether a condition is true. Any value but true and false is an ExpressionError. */
export function holds(source: string, scope: Scope): boolean {
  const value = evaluate(source, scope);
  if (typeof value === 'boolean') return value;
  throw new ExpressionError(`expected true or false, but got ${shorten(JSON.stringify(value), 80)}`);
}
