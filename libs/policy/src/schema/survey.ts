// What a schema says of the names in each object of one value: which it lists, and which have defaults.
import { isJsonObject, type Json, type JsonObject } from '@belay/contracts';
import { compilePattern } from './pattern.ts';
import { fitsPart, inside, resolve, type Part } from './parts.ts';

export interface Names {
  readonly path: readonly string[];
  /** Some schema lists its properties. */
  readonly listed: boolean;
  /** Some schema says what becomes of the others, and the validator sees to that. */
  readonly ruled: boolean;
  /** Those of its names that some schema speaks of. */
  readonly known: readonly string[];
  readonly defaults: readonly (readonly [name: string, value: Json])[];
}

/** By the objects themselves. */
export type Survey = Map<JsonObject, Names>;

interface Place {
  readonly value: Json;
  readonly path: readonly string[];
}

/** The keywords by which other schemas apply to the same value. Most schemas have none. */
const APPLIED_IN_PLACE: ReadonlySet<string> = new Set([
  '$ref',
  '$dynamicRef',
  '$recursiveRef',
  'allOf',
  'anyOf',
  'oneOf',
  'if',
  'dependentSchemas',
  'dependencies',
]);

/** Schemas and values may nest as they like. One that only leads back to itself overflows the stack, as in ajv. */
export function survey(part: Part | undefined, place: Place): Survey {
  const { value } = place;
  if (part === undefined || !holdsValues(value)) return new Map();
  const within = Array.isArray(value) ? ofItems(part, value, place) : ofProperties(part, value, place);
  if (!Object.keys(part.schema).some((keyword) => APPLIED_IN_PLACE.has(keyword))) return together(within);
  return together([
    ...within,
    ...[resolve(part), ...listOf(part, 'allOf')].map((it) => survey(it, place)),
    ...['anyOf', 'oneOf'].map((keyword) => ofChoice(listOf(part, keyword), place)),
    ...ofConditions(part, place),
  ]);
}

function holdsValues(value: Json): value is Json[] | JsonObject {
  return typeof value === 'object' && value !== null;
}

function keysOf({ schema }: Part, keyword: string): string[] {
  const held = schema[keyword];
  return typeof held === 'object' && held !== null ? Object.keys(held) : [];
}

function listOf(part: Part, keyword: string): (Part | undefined)[] {
  return keysOf(part, keyword).map((key) => inside(part, keyword, key));
}

function ofItems(part: Part, items: readonly Json[], { path }: Place): Survey[] {
  const [tuple, rest] = Array.isArray(part.schema.items)
    ? ['items', 'additionalItems']
    : ['prefixItems', 'items'];
  const fixed = listOf(part, tuple);
  const other = inside(part, rest) ?? inside(part, 'unevaluatedItems');
  return items.map((value, index) =>
    survey(index < fixed.length ? fixed[index] : other, { value, path: [...path, String(index)] }),
  );
}

function ofProperties(part: Part, object: JsonObject, { path }: Place): Survey[] {
  const { required, additionalProperties, unevaluatedProperties } = part.schema;
  const listed = keysOf(part, 'properties');
  const patterns = keysOf(part, 'patternProperties').map(
    (source) => [source, compilePattern(source)] as const,
  );
  const known = Array.isArray(required) ? required.filter((name) => typeof name === 'string') : [];
  const within: Survey[] = [];
  for (const [name, value] of Object.entries(object)) {
    const own = patterns.filter(([, it]) => it.test(name)).map(([source]) => ['patternProperties', source]);
    if (listed.includes(name)) own.unshift(['properties', name]);
    if (own.length > 0) known.push(name);
    if (!holdsValues(value)) continue;
    for (const keys of own.length > 0 ? own : [['additionalProperties']])
      within.push(survey(inside(part, ...keys), { value, path: [...path, name] }));
  }
  const defaults = listed
    .filter((name) => !Object.hasOwn(object, name))
    .flatMap((name) => defaultOf(inside(part, 'properties', name)).map((value) => [name, value] as const));
  const ruled = (additionalProperties ?? unevaluatedProperties) !== undefined;
  return [new Map([[object, { path, listed: listed.length > 0, ruled, known, defaults }]]), ...within];
}

/** Many schemas give a string the default `null` to say that it has none, so one that does not fit is none. */
function defaultOf(part: Part | undefined): Json[] {
  if (part === undefined) return [];
  const own = part.schema.default;
  const found = own === undefined ? [resolve(part), ...listOf(part, 'allOf')].flatMap(defaultOf) : [own];
  return found.filter((value) => fitsPart(part, value)).slice(0, 1);
}

/** Only the forms that the value fits count, and the first gives the defaults. One that lists nothing takes anything. */
function ofChoice(forms: readonly (Part | undefined)[], place: Place): Survey {
  const fitting = forms
    .filter((form) => form !== undefined && fitsPart(form, place.value))
    .map((form) => survey(form, place));
  return changed(together(fitting), (object) => ({
    listed: fitting.every((it) => it.get(object)?.listed),
    defaults: fitting[0]?.get(object)?.defaults ?? [],
  }));
}

/** These add names to an object's list, but make no list by themselves. */
function ofConditions(part: Part, place: Place): Survey[] {
  const { value } = place;
  const test = inside(part, 'if');
  const branch = test && inside(part, fitsPart(test, value) ? 'then' : 'else');
  const dependent = ['dependentSchemas', 'dependencies'].flatMap((keyword) =>
    keysOf(part, keyword)
      .filter((name) => isJsonObject(value) && Object.hasOwn(value, name))
      .map((name) => inside(part, keyword, name)),
  );
  return [
    changed(survey(test, place), () => ({ listed: false, ruled: false, defaults: [] })),
    ...[branch, ...dependent].map((it) =>
      changed(survey(it, place), (object) => (object === value ? { listed: false } : {})),
    ),
  ];
}

function changed(found: Survey, change: (object: JsonObject) => Partial<Names>): Survey {
  return new Map([...found].map(([object, names]) => [object, { ...names, ...change(object) }]));
}

function together(surveys: readonly Survey[]): Survey {
  const all: Survey = new Map();
  for (const found of surveys) {
    for (const [object, names] of found) {
      const other = all.get(object);
      all.set(object, other ? both(other, names) : names);
    }
  }
  return all;
}

function both(a: Names, b: Names): Names {
  return {
    path: a.path,
    listed: a.listed || b.listed,
    ruled: a.ruled || b.ruled,
    known: [...a.known, ...b.known],
    defaults: [...a.defaults, ...b.defaults],
  };
}
