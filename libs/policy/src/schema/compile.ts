import { withNumericBounds, type Json, type JsonObject } from '@belay/contracts';
import { Ajv, type ErrorObject, type Options, type ValidateFunction } from 'ajv';
import { Ajv2019 } from 'ajv/dist/2019.js';
import { Ajv2020 } from 'ajv/dist/2020.js';
import Big from 'big.js';
import { EXACT_KEYWORDS, isUnique, type Keyword } from './long-integers.ts';
import { dialectOf, normalise, type Dialect } from './normalise.ts';
import { compilePattern } from './pattern.ts';

const ENGINES = { '2020-12': Ajv2020, '2019-09': Ajv2019, 'draft-07': Ajv };

const REPLACED_KEYWORDS: readonly Keyword[] = [
  {
    // Ajv divides doubles, and finds that 19.99 is no multiple of 0.01.
    keyword: 'multipleOf',
    type: 'number',
    errors: false,
    validate: (step: number, value: number) => new Big(value).mod(step).eq(0),
    error: { message: ({ schema }) => `must be a multiple of ${String(schema)}` },
  },
  {
    // Ajv compares every pair, which a long list from a model would turn into seconds.
    keyword: 'uniqueItems',
    type: 'array',
    errors: false,
    validate: (unique: boolean, items: Json[]) => !unique || isUnique(items),
    error: { message: 'must not hold the same item twice' },
  },
];

const OPTIONS: Options = {
  strict: false,
  strictNumbers: true,
  allErrors: true,
  ownProperties: true,
  validateFormats: false,
  validateSchema: false,
  logger: false,
  // Optimising slows compiling, and most schemas check only a few values.
  code: { optimize: false, regExp: Object.assign(compilePattern, { code: 'compilePattern' }) },
};

/** These see schemas only as data, so they keep none. */
const metaValidators: Partial<Record<Dialect, Ajv | Ajv2019 | Ajv2020>> = {};

/** Where a schema breaks its dialect's meta-schema. */
export function mistakesIn(schema: JsonObject): ErrorObject[] {
  const dialect = dialectOf(schema);
  const ajv = (metaValidators[dialect] ??= new ENGINES[dialect](OPTIONS));
  return ajv.validateSchema(normalise(withNumericBounds(schema))) === true ? [] : (ajv.errors ?? []);
}

export function compileSchema(schema: JsonObject): ValidateFunction {
  return compile(withNumericBounds(schema), REPLACED_KEYWORDS, {});
}

/** For a value in which doubles stand for long integers. Call it on `{ original }`, the value as it came. */
export function compileExactSchema(schema: JsonObject): ValidateFunction {
  return compile(schema, EXACT_KEYWORDS, { passContext: true });
}

function compile(schema: JsonObject, keywords: readonly Keyword[], options: Options): ValidateFunction {
  const dialect = dialectOf(schema);
  // Loading the meta-schemas is slow, and only a schema that describes schemas refers to them.
  const meta = /"\$ref":"https?:\/\/json-schema\.org\//.test(JSON.stringify(schema));
  // An instance keeps all that it compiles, by `$id`. With one each, nothing clashes or outlives its schema.
  const ajv = new ENGINES[dialect]({ ...OPTIONS, ...options, meta });
  for (const definition of keywords) ajv.removeKeyword(definition.keyword).addKeyword(definition);
  return ajv.compile(normalise(schema));
}
