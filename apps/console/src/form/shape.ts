// What a JSON Schema says of one value, as far as a page needs it. Where it is silent, the value itself decides.
import type { Json, JsonObject } from '@belay/contracts';
import { isLongInteger } from '@belay/contracts/numbers';
import { isObject, titled } from '../format.ts';

export interface Shape {
  /** `json` is for a value that has no simpler form. */
  readonly kind: 'text' | 'number' | 'integer' | 'choice' | 'group' | 'list' | 'json';
  /** With its references and its matching branch merged in. */
  readonly schema: JsonObject;
  readonly root: JsonObject;
  readonly nullable: boolean;
  readonly choices: readonly Json[];
}

export interface Member {
  readonly name: string;
  readonly label: string;
  readonly required: boolean;
  readonly shape: Shape;
}

/** A schema may refer to itself. */
const MOST_MERGES = 8;

export function own(value: Json | undefined, name: string): Json | undefined {
  if (Array.isArray(value)) return value[Number(name)];
  return isObject(value) && Object.hasOwn(value, name) ? value[name] : undefined;
}

const listOf = (value: Json | undefined): Json[] => (Array.isArray(value) ? value : []);
const objectOf = (value: Json | undefined): JsonObject => (isObject(value) ? value : {});
const typesOf = ({ type = [] }: JsonObject): Json[] => [type].flat();
const choicesOf = (schema: JsonObject): Json[] =>
  schema['const'] === undefined ? listOf(schema['enum']) : [schema['const']];

function merge(under: JsonObject, over: JsonObject): JsonObject {
  const properties = { ...objectOf(under['properties']), ...objectOf(over['properties']) };
  return { ...under, ...over, properties, required: [under, over].flatMap((it) => listOf(it['required'])) };
}

function resolve(given: Json | undefined, root: JsonObject, depth = 0): JsonObject {
  const { $ref, allOf, ...rest } = objectOf(given);
  if (depth >= MOST_MERGES) return rest;
  const steps = typeof $ref === 'string' && $ref.startsWith('#') ? $ref.split('/').slice(1) : undefined;
  const target = steps?.reduce<Json | undefined>(
    (at, step) => own(at, step.replaceAll('~1', '/').replaceAll('~0', '~')),
    root,
  );
  const parts = [...(target === undefined ? [] : [target]), ...listOf(allOf)];
  return parts.reduceRight<JsonObject>((over, part) => merge(resolve(part, root, depth + 1), over), rest);
}

/** The JSON Schema types that `value` may have, the likeliest first. */
function typesFor(value: Json): string[] {
  if (Array.isArray(value)) return ['array'];
  if (isLongInteger(value)) return ['string', 'integer', 'number'];
  return typeof value === 'number' ? ['number', 'integer'] : [typeof value];
}

function fits(schema: JsonObject, value: Json): boolean {
  const [types, choices] = [typesOf(schema), choicesOf(schema)];
  if (choices.length > 0) return choices.includes(value);
  if (types.length > 0 && !typesFor(value).some((type) => types.includes(type))) return false;
  return Object.entries(objectOf(schema['properties'])).every(([name, inner]) => {
    const [allowed, given] = [choicesOf(objectOf(inner)), own(value, name)];
    if (given === undefined) return !listOf(schema['required']).includes(name);
    return allowed.length === 0 || allowed.includes(given);
  });
}

export function shapeOf(given: Json | undefined, root: JsonObject, value: Json | undefined): Shape {
  const { anyOf, oneOf, ...whole } = resolve(given, root);
  const all = listOf(anyOf ?? oneOf).map((branch) => resolve(branch, root));
  const branches = all.filter(({ type }) => type !== 'null');
  const known = value ?? undefined;
  const branch = branches.find((it) => known === undefined || fits(it, known));
  const schema = branch ? merge(branch, whole) : whole;
  const isUnionOfChoices = branches.length > 0 && branches.every((it) => choicesOf(it).length > 0);
  const listed = isUnionOfChoices ? branches.flatMap(choicesOf) : choicesOf(schema);
  const nullable = all.length > branches.length || typesOf(schema).includes('null') || listed.includes(null);
  const type = typeOf(schema, known);
  const choices =
    listed.length === 0 && type === 'boolean' ? [true, false] : listed.filter((it) => it !== null);
  return {
    kind: choices.length > 0 ? 'choice' : kindOf(type, schema, known),
    schema,
    root,
    nullable,
    choices,
  };
}

function typeOf(schema: JsonObject, value: Json | undefined): Json | undefined {
  const declared = typesOf(schema).filter((type) => type !== 'null');
  if (value === undefined) return declared[0] ?? (hasProperties(schema) ? 'object' : undefined);
  const possible = typesFor(value);
  return possible.find((type) => declared.includes(type)) ?? possible[0];
}

function hasProperties(schema: JsonObject): boolean {
  return Object.keys(objectOf(schema['properties'])).length > 0;
}

function kindOf(type: Json | undefined, schema: JsonObject, value: Json | undefined): Shape['kind'] {
  if (type === 'number' || type === 'integer') return type;
  if (type === 'array') return 'list';
  if (type !== 'object') return 'text';
  return hasProperties(schema) || Object.keys(objectOf(value)).length > 0 ? 'group' : 'json';
}

export function descriptionOf({ schema: { description } }: Shape): string {
  return typeof description === 'string' ? description : '';
}

/** The properties that the schema lists, then any others in `value`. */
export function membersOf({ schema, root }: Shape, value: Json | undefined): Member[] {
  const properties = objectOf(schema['properties']);
  const members = Object.keys({ ...properties, ...objectOf(value) }).map((name) => {
    const shape = shapeOf(own(properties, name) ?? schema['additionalProperties'], root, own(value, name));
    const { title } = shape.schema;
    // A name that the model made up is shown as it is.
    const label = Object.hasOwn(properties, name) ? titled(typeof title === 'string' ? title : name) : name;
    return { name, label, required: listOf(schema['required']).includes(name), shape };
  });
  const isShared = (label: string): boolean => members.filter((it) => it.label === label).length > 1;
  return members.map((it) => (it.label !== it.name && isShared(it.label) ? { ...it, label: it.name } : it));
}

export function itemOf({ schema, root }: Shape, index: number, value: Json | undefined): Member {
  const { prefixItems, items } = schema;
  const shape = shapeOf(listOf(prefixItems ?? items)[index] ?? items, root, value);
  return { name: String(index), label: `Item ${index + 1}`, required: true, shape };
}
