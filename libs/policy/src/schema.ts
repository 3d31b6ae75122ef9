import { messageOf, shorten, type JsonObject } from '@belay/contracts';
import { MissingRefError, type ValidateFunction } from 'ajv';
import { compileSchema, mistakesIn } from './schema/compile.ts';
import { describeErrors } from './schema/describe-errors.ts';

const PROBLEM_LENGTH = 500;

/** A schema's validator, or why it has none. Schemas must not change once seen. */
const validators = new WeakMap<JsonObject, ValidateFunction | string>();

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

/** How `value` fails `schema`, in words that a model can act on. Never throws, and never changes `value`. */
export function validateAgainst(schema: JsonObject, value: unknown): string | undefined {
  const validate = validatorOf(schema);
  if (typeof validate === 'string') return `the schema is not usable: ${validate}`;
  try {
    return validate(value) ? undefined : describeErrors(validate.errors ?? [], value, 'the value');
  } catch (error) {
    return `the value could not be checked: ${shorten(messageOf(error), PROBLEM_LENGTH)}`;
  } finally {
    // The validator outlives the call, and would keep every error alive.
    validate.errors = null;
  }
}
