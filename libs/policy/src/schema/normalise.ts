import { mapSubschemas, upgradeBounds, type JsonObject } from '@belay/contracts';

export type Dialect = '2020-12' | '2019-09' | 'draft-07';

export function dialectOf({ $schema }: JsonObject): Dialect {
  if (typeof $schema !== 'string') return '2020-12';
  if (/\/draft-0\d\//.test($schema)) return 'draft-07';
  return $schema.includes('/2019-09/') ? '2019-09' : '2020-12';
}

/** A copy of `schema` that ajv reads as its author meant it. */
export function normalise(schema: JsonObject, dialect: Dialect): JsonObject {
  const copy = mapSubschemas(schema, (inner) => normalise(inner, dialect));
  // Ajv gives these meanings of its own: `$async` would answer with a promise, which reads as valid.
  delete copy.$async;
  delete copy.$schema;
  delete copy.id;
  if (copy.nullable !== true || copy.type === undefined) delete copy.nullable;
  if (dialect === 'draft-07') upgradeBounds(copy);
  return copy;
}
