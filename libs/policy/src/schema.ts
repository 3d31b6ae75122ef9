import { json, jsonObject, messageOf, shorten, type JsonObject, type Json } from '@belay/contracts';
import { MissingRefError, type ErrorObject, type ValidateFunction } from 'ajv';
import { isPlaceholder } from './mask/placeholder.ts';
import { isRounding } from './rounding.ts';
import { compileExactSchema, compileSchema, mistakesIn } from './schema/compile.ts';
import { describeErrors } from './schema/describe-errors.ts';
import { replaceAt, valueAt, wantedAsNumbers } from './schema/long-integers.ts';

const PROBLEM_LENGTH = 500;
/** A number may meet an `if`, whose `then` wants more of them. */
const LONG_INTEGER_ROUNDS = 4;

/** A schema's validator, or why it has none. Schemas must not change once seen. */
const validators = new WeakMap<JsonObject, ValidateFunction | string>();
const exactValidators = new WeakMap<JsonObject, ValidateFunction>();

function build(schema: JsonObject): ValidateFunction | string {
  try {
    const mistakes = mistakesIn(schema);
    if (mistakes.length > 0) return describeErrors(mistakes, schema, 'the schema');
    const validate = compileSchema(schema);
    // A schema that is only a reference to itself compiles, then overflows the stack on any value.
    validate({});
    return validate;
  } catch (error) {
    if (error instanceof RangeError) return 'the schema nests too deeply or refers to itself without end';
    const problem =
      error instanceof MissingRefError
        ? `$ref "${error.missingRef}" points at nothing in this schema`
        : messageOf(error);
    return shorten(problem, PROBLEM_LENGTH).replace(/\s+/g, ' ');
  }
}

function validatorOf(schema: JsonObject): ValidateFunction | string {
  const validator = validators.get(schema) ?? build(schema);
  validators.set(schema, validator);
  return validator;
}

/** Why a JSON Schema cannot be used, in one line. */
export function checkSchema(schema: JsonObject): string | undefined {
  const validator = validatorOf(schema);
  return typeof validator === 'string' ? validator : undefined;
}

function errorsOf(validate: ValidateFunction, value: unknown, original: unknown): ErrorObject[] {
  const errors = validate.call({ original }, value) ? [] : (validate.errors ?? []);
  // The validator outlives the call, and would keep every error alive.
  validate.errors = null;
  return errors;
}

/** `numbers` points at the long integers that were taken for numbers. */
function fit(
  schema: JsonObject,
  validate: ValidateFunction,
  value: unknown,
): { errors: ErrorObject[]; numbers: Set<string> } {
  const numbers = new Set<string>();
  let errors = errorsOf(validate, value, value);
  for (let round = 0; round < LONG_INTEGER_ROUNDS && !isRounding(); round++) {
    const wanted = wantedAsNumbers(errors, value).filter((pointer) => !numbers.has(pointer));
    if (wanted.length === 0) break;
    for (const pointer of wanted) numbers.add(pointer);
    const exact = exactValidators.get(schema) ?? compileExactSchema(schema);
    exactValidators.set(schema, exact);
    errors = errorsOf(exact, replaceAt(json.parse(value), numbers, Number), value);
  }
  return { errors, numbers };
}

/** How `value` fails `schema`, in words that a model can act on. Never throws, and never changes `value`. */
export function validateAgainst(schema: JsonObject, value: unknown): string | undefined {
  const validate = validatorOf(schema);
  if (typeof validate === 'string') return `the schema is not usable: ${validate}`;
  try {
    const { errors } = fit(schema, validate, value);
    return errors.length === 0 ? undefined : describeErrors(errors, value, 'the value');
  } catch (error) {
    return `the value could not be checked: ${shorten(messageOf(error), PROBLEM_LENGTH)}`;
  }
}

/** The same for a value that may have been masked, since no schema foresees a placeholder. */
export function validateMasked(schema: JsonObject, value: Json): string | undefined {
  const problem = validateAgainst(schema, value);
  const misfits = problem === undefined ? [] : misfitsIn(schema, value);
  return misfits.length > 0 && misfits.every((it) => isPlaceholder(valueAt(value, it))) ? undefined : problem;
}

/** The JSON Pointers of the places at which `value` fails `schema`, in any of its branches. */
export function misfitsIn(schema: JsonObject, value: Json): string[] {
  const validate = validatorOf(schema);
  const errors = typeof validate === 'string' ? [] : fit(schema, validate, value).errors;
  return [...new Set(errors.map(({ instancePath }) => instancePath))];
}

/** `args`, with `change` applied to each long integer that `schema` takes as a number and not as a string. */
export function mapLongIntegers(
  schema: JsonObject,
  args: JsonObject,
  change: (digits: string) => Json,
): JsonObject {
  // Most calls hold none, and then the schema need not be compiled.
  const validate = /"-?\d{16}/.test(JSON.stringify(args)) && validatorOf(schema);
  if (typeof validate !== 'function') return args;
  return jsonObject.parse(replaceAt(args, fit(schema, validate, args).numbers, change));
}
