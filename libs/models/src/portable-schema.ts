// JSON Schemas in forms that providers accept. Only what a model is shown changes: its calls and its answer are
// checked against the schema as it was written.
import { isJsonObject, mapSubschemas, upgradeBounds, type Json, type JsonObject } from '@belay/contracts';

/** OpenAI refuses all of these at the root of a tool's schema, and Anthropic the first three. */
const NOT_AT_ROOT = new Set(['anyOf', 'oneOf', 'allOf', 'not', 'enum', 'const']);
const REF_INTO_ROOT = /"\$ref":"#\/(anyOf|oneOf|allOf|not)\b/g;
/** References may go round in a circle. */
const MOST_LEVELS = 4;

interface Fields {
  readonly properties: JsonObject;
  readonly required: readonly Json[];
}

/** One object with `properties`, in which every array has `items`. */
export function toolSchemaOf(schema: JsonObject): JsonObject {
  const whole = withItems(schema);
  const { $ref: _ref, ...own } = whole;
  const [kept, moved] = [pick(own, (key) => !NOT_AT_ROOT.has(key)), pick(own, (key) => NOT_AT_ROOT.has(key))];
  const { properties, required } = fieldsOf(whole, whole, MOST_LEVELS);
  const flat = {
    ...kept,
    type: 'object',
    properties,
    ...(required.length > 0 && { required: [...required] }),
  };
  if (Object.keys(moved).length === 0) return flat;

  const note = `The arguments must also fit this schema: ${JSON.stringify(moved)}`;
  const description = typeof own.description === 'string' ? `${own.description}\n\n${note}` : note;
  if (JSON.stringify(flat).search(REF_INTO_ROOT) === -1) return { ...flat, description };
  const linked = { ...flat, description, $defs: { ...objectIn(own.$defs), _root: moved } };
  return JSON.parse(JSON.stringify(linked).replace(REF_INTO_ROOT, '"$$ref":"#/$$defs/_root/$1'));
}

/** Also rewrites the tuples and bounds of older drafts, which providers do not read. */
export function withItems(schema: JsonObject): JsonObject {
  const copy = mapSubschemas(schema, withItems);
  if (Array.isArray(copy.items)) {
    copy.prefixItems = copy.items;
    copy.items = isJsonObject(copy.additionalItems) ? copy.additionalItems : {};
    delete copy.additionalItems;
  }
  if ([copy.type].flat().includes('array') && !isJsonObject(copy.items)) {
    if (copy.items === false) copy.maxItems ??= listIn(copy.prefixItems).length;
    copy.items = {};
  }
  upgradeBounds(copy);
  return copy;
}

/** The fields that `schema` names in any of its branches, and those that all of them need. */
function fieldsOf(schema: JsonObject, root: JsonObject, levels: number): Fields {
  const inner = (parts: Json | undefined): Fields[] =>
    levels === 0 ? [] : listIn(parts).map((part) => fieldsOf(objectIn(part), root, levels - 1));
  const all = [
    { properties: objectIn(schema.properties), required: listIn(schema.required) },
    ...inner([...listIn(schema.allOf), targetOf(schema, root) ?? []].flat()),
    eitherOf(inner(schema.anyOf)),
    eitherOf(inner(schema.oneOf)),
  ];
  return {
    properties: mergeProperties(all, ([first = {}]) => first),
    required: [...new Set(all.flatMap(({ required }) => required))],
  };
}

function eitherOf(branches: readonly Fields[]): Fields {
  return {
    properties: mergeProperties(branches, (kinds) =>
      kinds.length > 1 ? { anyOf: kinds } : (kinds[0] ?? {}),
    ),
    required: (branches[0]?.required ?? []).filter((name) =>
      branches.every((it) => it.required.includes(name)),
    ),
  };
}

/** `merge` is given the different schemas that `parts` have for one name. */
function mergeProperties(parts: readonly Fields[], merge: (schemas: Json[]) => Json): JsonObject {
  const byName = new Map<string, Map<string, Json>>();
  for (const [name, schema] of parts.flatMap(({ properties }) => Object.entries(properties)))
    byName.set(name, (byName.get(name) ?? new Map<string, Json>()).set(JSON.stringify(schema), schema));
  return Object.fromEntries([...byName].map(([name, schemas]) => [name, merge([...schemas.values()])]));
}

function targetOf({ $ref }: JsonObject, root: JsonObject): Json | undefined {
  const [, place = '', name = ''] = (typeof $ref === 'string' && /^#\/([^/]+)\/([^/]+)$/.exec($ref)) || [];
  return objectIn(root[place])[name];
}

export function pick(schema: JsonObject, keeps: (keyword: string) => boolean): JsonObject {
  return Object.fromEntries(Object.entries(schema).filter(([keyword]) => keeps(keyword)));
}

export function objectIn(value: Json | undefined): JsonObject {
  return isJsonObject(value) ? value : {};
}

export function listIn(value: Json | undefined): Json[] {
  return Array.isArray(value) ? value : [];
}
