// What both the validator and the requests to a model must know of JSON Schema.
import { isJsonObject, type Json, type JsonObject } from './json.ts';

/** Keywords that hold a schema or a list of them. */
const HOLD_SCHEMAS = new Set([
  'allOf',
  'anyOf',
  'oneOf',
  'not',
  'if',
  'then',
  'else',
  'items',
  'prefixItems',
  'additionalItems',
  'unevaluatedItems',
  'contains',
  'additionalProperties',
  'unevaluatedProperties',
  'propertyNames',
]);
/** Keywords that hold schemas by name. */
const NAME_SCHEMAS = new Set([
  'properties',
  'patternProperties',
  'dependentSchemas',
  'dependencies',
  '$defs',
  'definitions',
]);
const BOUNDS = [
  ['exclusiveMinimum', 'minimum'],
  ['exclusiveMaximum', 'maximum'],
] as const;

function mapValues(object: JsonObject, change: (value: Json, key: string) => Json): JsonObject {
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value, key)]));
}

/** Up to draft-04, `exclusiveMinimum` was a flag on `minimum`. */
export function upgradeBounds(schema: JsonObject): void {
  for (const [exclusive, inclusive] of BOUNDS) {
    const [flag, bound] = [schema[exclusive], schema[inclusive]];
    if (flag === true && bound !== undefined) schema[exclusive] = bound;
    else if (typeof flag === 'boolean') delete schema[exclusive];
  }
}

/** A copy of `schema`, with `change` applied to each schema directly inside it. */
export function mapSubschemas(schema: JsonObject, change: (inner: JsonObject) => JsonObject): JsonObject {
  const inner = (value: Json): Json => {
    if (Array.isArray(value)) return value.map(inner);
    return isJsonObject(value) ? change(value) : value;
  };
  return mapValues(schema, (value, keyword) => {
    if (NAME_SCHEMAS.has(keyword) && isJsonObject(value)) return mapValues(value, inner);
    return HOLD_SCHEMAS.has(keyword) ? inner(value) : value;
  });
}
