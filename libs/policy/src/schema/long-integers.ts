// A long integer is a string inside Belay. It counts as a number wherever a schema would refuse it as a string
// for want of one, which leaves `$ref`, `anyOf` and the rest to the validator.
import { hashOf, isJsonObject, isLongInteger, json, wellFormed, type Json } from '@belay/contracts';
import type { ErrorObject, FuncKeywordDefinition, SchemaValidateFunction } from 'ajv';
import Big from 'big.js';

export function keysOf(pointer: string): string[] {
  return pointer
    .split('/')
    .slice(1)
    .map((key) => key.replaceAll('~1', '/').replaceAll('~0', '~'));
}

export function valueAt(root: unknown, pointer: string): unknown {
  return keysOf(pointer).reduce(
    (value, key) => Object.getOwnPropertyDescriptor(value ?? {}, key)?.value,
    root,
  );
}

/** The JSON Pointers of the long integers in `value` that `errors` want as numbers. */
export function wantedAsNumbers(errors: readonly ErrorObject[], value: unknown): string[] {
  return errors
    .filter(({ keyword, params }) => keyword === 'type' && /integer|number/.test(String(params.type)))
    .map(({ instancePath }) => instancePath)
    .filter((pointer) => isLongInteger(valueAt(value, pointer)));
}

/** A copy of `value`, with `change` applied to the strings at `pointers`. */
export function replaceAt(
  value: Json,
  pointers: ReadonlySet<string>,
  change: (digits: string) => Json,
  here = '',
): Json {
  if (typeof value === 'string') return pointers.has(here) ? change(value) : value;
  const inner = (item: Json, key: string | number): Json =>
    replaceAt(item, pointers, change, `${here}/${String(key).replaceAll('~', '~0').replaceAll('/', '~1')}`);
  if (Array.isArray(value)) return value.map(inner);
  if (!isJsonObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, inner(item, key)]));
}

function identity(value: Json): string {
  return hashOf(wellFormed([value]));
}

export function isUnique(items: readonly Json[]): boolean {
  return new Set(items.map(identity)).size === items.length;
}

export type Keyword = FuncKeywordDefinition & { keyword: string };

/** The validator sees the nearest doubles, and is given the value as it came as `this`. */
function exactly(
  keyword: string,
  holds: (value: Json, setting: Json) => boolean,
  demand: (setting: Json) => string,
  type?: 'number' | 'array',
): Keyword {
  const validate: SchemaValidateFunction = function (this: { original: Json }, setting, _data, _schema, at) {
    if (holds(json.parse(valueAt(this.original, at?.instancePath ?? '')), setting)) return true;
    const params = { allowedValues: setting, allowedValue: setting };
    validate.errors = [{ keyword, params, message: demand(setting) }];
    return false;
  };
  return { keyword, validate, ...(type && { type }) };
}

function bound(keyword: string, words: string, holds: (value: Big, limit: Big) => boolean): Keyword {
  const text = (number: Json): string => (typeof number === 'string' ? number : JSON.stringify(number));
  const test = (value: Json, limit: Json): boolean => holds(new Big(text(value)), new Big(text(limit)));
  return exactly(keyword, test, (limit) => `must be ${words} ${text(limit)}`, 'number');
}

/** Every keyword that reads a number's value. */
export const EXACT_KEYWORDS: readonly Keyword[] = [
  bound('minimum', '>=', (value, limit) => value.gte(limit)),
  bound('maximum', '<=', (value, limit) => value.lte(limit)),
  bound('exclusiveMinimum', '>', (value, limit) => value.gt(limit)),
  bound('exclusiveMaximum', '<', (value, limit) => value.lt(limit)),
  bound('multipleOf', 'a multiple of', (value, step) => value.mod(step).eq(0)),
  exactly(
    'const',
    (value, allowed) => identity(value) === identity(allowed),
    () => 'must be the constant',
  ),
  exactly(
    'enum',
    (value, allowed) => Array.isArray(allowed) && allowed.map(identity).includes(identity(value)),
    () => 'must be one of the allowed values',
  ),
  exactly(
    'uniqueItems',
    (items, unique) => unique !== true || (Array.isArray(items) && isUnique(items)),
    () => 'must not hold the same item twice',
    'array',
  ),
];
