import { mapSubschemas, upgradeBounds, type JsonObject } from '@belay/contracts';

export type Dialect = '2020-12' | '2019-09' | 'draft-07';

/** A list under `items` is a tuple up to 2019-09, and a mistake after it. */
function hasTupleItems(schema: JsonObject): boolean {
  let found = Array.isArray(schema.items);
  mapSubschemas(schema, (inner) => {
    found ||= hasTupleItems(inner);
    return inner;
  });
  return found;
}

export function dialectOf(schema: JsonObject): Dialect {
  const { $schema } = schema;
  if (typeof $schema !== 'string') return hasTupleItems(schema) ? '2019-09' : '2020-12';
  if (/\/draft-0\d\//.test($schema)) return 'draft-07';
  return $schema.includes('/2019-09/') ? '2019-09' : '2020-12';
}

/** A copy of `schema` that ajv reads as its author meant it. */
export function normalise(schema: JsonObject): JsonObject {
  const copy = mapSubschemas(schema, normalise);
  // Ajv gives these meanings of its own: `$async` would answer with a promise, which reads as valid.
  delete copy.$async;
  delete copy.$schema;
  delete copy.id;
  if (copy.nullable !== true || copy.type === undefined) delete copy.nullable;
  upgradeBounds(copy);
  return copy;
}
