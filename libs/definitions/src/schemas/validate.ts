import { isJsonObject, nearest, shorten, suggest, type Json } from '@belay/contracts';
import { z } from 'zod';
import type { Path, Site } from '../report.ts';

type Issue = z.core.$ZodIssue;

/** What was written, less every part that the schema rejected. */
export type Draft<T> = T extends readonly (infer Item)[]
  ? (Draft<Item> | undefined)[]
  : T extends object
    ? Json extends T[keyof T]
      ? T
      : { [Key in keyof T]?: Draft<T[Key]> }
    : T;

export interface Validated<Schema extends z.ZodType> {
  readonly site: Site;
  /** Cross-checks read this, so that one bad field hides no mistake in another. */
  readonly draft: Draft<z.input<Schema>>;
  /** With defaults filled in; undefined if any field is bad. */
  readonly parsed: z.output<Schema> | undefined;
}

/** Reports each field of `value` that does not fit. */
export function validate<Schema extends z.ZodObject>(
  schema: Schema,
  value: Json,
  site: Site,
): Validated<Schema> {
  const result = schema.safeParse(value);
  // A copy through text, because values behind YAML aliases are shared.
  const draft: unknown = result.success
    ? value
    : JSON.parse(JSON.stringify(isJsonObject(value) ? value : {}));
  const issues = result.error?.issues.flatMap(withinUnions) ?? [];
  // Unknown keys go first: a misspelt one explains why the right one is missing.
  for (const issue of issues) {
    if (issue.code !== 'unrecognized_keys') continue;
    for (const key of issue.keys) {
      reportKey(schema, value, [...pathOf(issue), key], site);
      remove(draft, [...pathOf(issue), key]);
    }
  }
  for (const issue of issues) {
    if (issue.code === 'unrecognized_keys') continue;
    const path = pathOf(issue);
    const field = site.at(...path);
    if (!field.flawed) field.error(...explain(issue, valueAt(value, path), schemaAt(schema, path)));
    remove(draft, path);
  }
  // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- whatever did not fit was just removed
  return { site, draft: draft as Draft<z.input<Schema>>, parsed: result.data };
}

function pathOf(issue: Issue): Path {
  return issue.path.map((step) => (typeof step === 'number' ? step : String(step)));
}

/** The issues of the one option that has the value's type, since that is the one the writer meant. */
function withinUnions(issue: Issue): Issue[] {
  if (issue.code !== 'invalid_union') return [issue];
  const meant = issue.errors.find(
    (inner) => !inner.some(({ code, path }) => code === 'invalid_type' && path.length === 0),
  );
  if (!meant) return [issue];
  return meant.flatMap((inner) => withinUnions({ ...inner, path: [...issue.path, ...inner.path] }));
}

function reportKey(root: z.ZodType, value: Json, path: Path, site: Site): void {
  const [around, key] = [path.slice(0, -1), String(path.at(-1))];
  const field = site.at(...path);
  const schema = containerOf(schemaAt(root, around));
  const keys = schema instanceof z.ZodObject ? Object.keys(schema.shape) : [];
  const absent = keys.filter((known) => valueAt(value, [...around, known]) === undefined);
  const meant = nearest(key, absent);
  field.error(
    `Unknown field "${key}".`,
    meant ? suggest(key, [meant]) : `The fields here are: ${keys.join(', ')}.`,
  );
  if (meant !== undefined) site.at(...around, meant).markFlawed();
}

const TYPE_NAMES: Readonly<Record<string, string>> = {
  string: 'text',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'a mapping',
  record: 'a mapping',
};

function explain(issue: Issue, value: unknown, schema: z.ZodType | undefined): [string, string?] {
  const name = String(issue.path.at(-1));
  if (value === undefined) return [`"${name}" is missing.`, `Add it. ${schema?.description ?? ''}`];
  if (value === null) return ['This has no value.', 'Give it one, or remove it.'];
  switch (issue.code) {
    case 'invalid_value': {
      if (typeof value !== 'string') return [`Expected one of: ${issue.values.join(', ')}.`];
      return [`"${shorten(value, 60)}" is not allowed here.`, suggest(value, issue.values.map(String))];
    }
    case 'invalid_type':
      if (issue.message.startsWith('expected')) return [issue.message];
      return [
        `Expected ${TYPE_NAMES[issue.expected]}, but found ${typeName(value)}.`,
        typeFix(issue.expected, value),
      ];
    case 'invalid_union': {
      const types = issue.errors
        .flat()
        .map((inner) => (inner.code === 'invalid_type' ? TYPE_NAMES[inner.expected] : ''));
      return [`Expected ${types.join(' or ')}, but found ${typeName(value)}.`, schema?.description];
    }
    case 'invalid_key':
      return [`This name is not allowed: ${issue.issues[0]?.message}`];
    case 'too_small':
      if (issue.origin === 'string' || issue.origin === 'array') return ['This must not be empty.'];
      return [`Expected a number ${issue.inclusive ? 'of at least' : 'above'} ${issue.minimum}.`];
    case 'too_big':
      return [`Expected a number of at most ${issue.maximum}.`];
    default:
      return [issue.message];
  }
}

// Values are never quoted in a type error: one may be a secret.
function typeName(value: unknown): string | undefined {
  return TYPE_NAMES[Array.isArray(value) ? 'array' : typeof value];
}

function typeFix(expected: string, value: unknown): string | undefined {
  if (expected === 'string' && !Array.isArray(value)) return 'Put quotes around it.';
  if (expected === 'array') return 'Start each item with "- ", or put [ ] around them.';
  if (expected === 'number' && typeof value === 'string') return 'Write it like 1500 or 0.5, without quotes.';
  return undefined;
}

/** The object, record or list inside any wrappers and unions. */
function containerOf(schema: unknown): z.ZodObject | z.ZodRecord | z.ZodArray | undefined {
  if (schema instanceof z.ZodObject || schema instanceof z.ZodRecord || schema instanceof z.ZodArray)
    return schema;
  if (schema instanceof z.ZodUnion) return schema.options.map(containerOf).find(Boolean);
  return schema instanceof z.ZodType && 'innerType' in schema.def
    ? containerOf(schema.def.innerType)
    : undefined;
}

function schemaAt(root: z.ZodType, path: Path): z.ZodType | undefined {
  const found = path.reduce((schema: unknown, step): unknown => {
    const container = containerOf(schema);
    if (container instanceof z.ZodObject) return container.shape[step];
    return container instanceof z.ZodArray ? container.element : container?.valueType;
  }, root);
  return found instanceof z.ZodType ? found : undefined;
}

function isContainer(value: unknown): value is Record<string | number, unknown> {
  return typeof value === 'object' && value !== null;
}

function valueAt(root: unknown, path: Path): unknown {
  return path.reduce((value, step) => (isContainer(value) ? value[step] : undefined), root);
}

/** Leaves the key or index in place, so that names stay known and later items keep their positions. */
function remove(root: unknown, path: Path): void {
  const parent = valueAt(root, path.slice(0, -1));
  const last = path.at(-1);
  if (last !== undefined && isContainer(parent)) parent[last] = undefined;
}
