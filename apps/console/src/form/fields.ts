// A form's state: a tree of fields that is made from a value, and read back into one.
import type { Json, JsonObject } from '@belay/contracts';
import { isLongInteger, parseJson } from '@belay/contracts/numbers';
import { plural } from '../format.ts';
import { plainNumber, readNumber, type Reading } from './read-number.ts';
import { descriptionOf, itemOf, membersOf, own, type Member } from './shape.ts';

export interface Field extends Member {
  readonly original: Json | undefined;
  readonly text: string;
  /** Of a group or a list. Undefined while it is left out. */
  readonly children: readonly Field[] | undefined;
}

/** By the field's path, such as `items.0.sku`. */
export type Errors = ReadonlyMap<string, string>;

const REQUIRED = { error: 'This is required.' };
/** A required group may hold itself. */
const DEEPEST_OPENED = 8;

export function isContainer({ shape }: Member): boolean {
  return shape.kind === 'group' || shape.kind === 'list';
}

export function pathTo(parent: string, name: string | number): string {
  return parent === '' ? String(name) : `${parent}.${name}`;
}

export function fieldOf(member: Member, value: Json | undefined, depth = 0): Field {
  const field = { ...member, original: value, text: textOf(member, value), children: undefined };
  const isThere = value === undefined ? member.required && depth < DEEPEST_OPENED : value !== null;
  return isContainer(member) && isThere ? opened(field, depth) : field;
}

export function opened(field: Field, depth = 0): Field {
  const { shape, original } = field;
  const items = Array.isArray(original) ? original : [];
  const members =
    shape.kind === 'list'
      ? items.map((item, index) => itemOf(shape, index, item))
      : membersOf(shape, original);
  return { ...field, children: members.map((it) => fieldOf(it, own(original, it.name), depth + 1)) };
}

export function withItem(list: Field): Field {
  const { shape, children = [] } = list;
  // Where the schema is silent, a new item is like the last.
  const item = itemOf(shape, children.length, children.at(-1)?.original);
  const name = String(Math.max(-1, ...children.map((it) => Number(it.name))) + 1);
  return { ...list, children: [...children, fieldOf({ ...item, name }, undefined)] };
}

function textOf({ shape: { kind } }: Member, value: Json | undefined): string {
  if (value === undefined || value === null || kind === 'group' || kind === 'list') return '';
  if (kind === 'choice' || typeof value === 'object') return JSON.stringify(value);
  return typeof value === 'number' ? plainNumber(value) : String(value);
}

/** What the form holds, and what is wrong with it. */
export function readForm(root: Field): { value: Json | undefined; errors: Errors } {
  const errors = new Map<string, string>();
  function read(field: Field, path: string): Json | undefined {
    const { children, shape } = field;
    let reading: Reading<Json | undefined>;
    if (children === undefined) reading = readLeaf(field);
    else if (shape.kind === 'list')
      reading = within(
        children.map((item, index) => read(item, pathTo(path, index)) ?? null),
        shape.schema,
      );
    else {
      const pairs = children.map((child) => [child.name, read(child, pathTo(path, child.name))] as const);
      const given = pairs.flatMap(([name, value]) => (value === undefined ? [] : [[name, value] as const]));
      reading = { value: Object.fromEntries(given) };
    }
    if ('value' in reading) return reading.value;
    errors.set(path, reading.error);
    return undefined;
  }
  return { value: read(root, ''), errors };
}

export function readLeaf(field: Field): Reading<Json | undefined> {
  const { shape, text, original, required, label } = field;
  // What nobody touched goes back exactly as it came.
  const isUntouched = isContainer(field) ? original === null : text === textOf(field, original);
  if (isUntouched && original !== undefined) return { value: original };
  if (text.trim() === '')
    return required ? (shape.nullable ? { value: null } : REQUIRED) : { value: undefined };
  if (shape.kind === 'text') return within(text, shape.schema);
  if (shape.kind !== 'number' && shape.kind !== 'integer') return readJson(text);
  const reading = readNumber(text, shape.kind, `${label} ${descriptionOf(shape)}`);
  return 'error' in reading ? reading : withinBounds(reading.value, shape.schema);
}

function readJson(text: string): Reading<Json> {
  try {
    return { value: parseJson(text) };
  } catch {
    return { error: 'This field takes JSON, such as {"name": "value"}.' };
  }
}

function within(value: string | Json[], schema: JsonObject): Reading<Json> {
  const [least, most, size, unit] = Array.isArray(value)
    ? [schema['minItems'], schema['maxItems'], value.length, 'item']
    : [schema['minLength'], schema['maxLength'], Array.from(value).length, 'character'];
  if (typeof least === 'number' && size < least)
    return { error: `This needs at least ${plural(least, unit)}.` };
  if (typeof most === 'number' && size > most) return { error: `This takes at most ${plural(most, unit)}.` };
  return { value };
}

const BOUNDS: readonly (readonly [string, string, (value: number, bound: number) => boolean])[] = [
  ['minimum', 'at least', (value, bound) => value >= bound],
  ['maximum', 'at most', (value, bound) => value <= bound],
  ['exclusiveMinimum', 'more than', (value, bound) => value > bound],
  ['exclusiveMaximum', 'less than', (value, bound) => value < bound],
];

/** The server checks a long integer's bounds, since it does so exactly. */
function withinBounds(value: number | string, schema: JsonObject): Reading<Json> {
  for (const [keyword, words, holds] of isLongInteger(value) ? [] : BOUNDS) {
    const bound = schema[keyword];
    if (typeof bound === 'number' && !holds(Number(value), bound))
      return { error: `This must be ${words} ${plainNumber(bound, true)}.` };
  }
  return { value };
}

/** The server's refusal names each field that misfits, as in `… not valid: items[0].sku must …; to is required`. */
export function errorsIn(refusal: string): Errors {
  const ofCall = / not valid: (.*)/s.exec(refusal);
  const ofInput = / does not fit the schema of \S+: (.*)\.$/s.exec(refusal);
  const problems = (ofCall ?? ofInput)?.[1]?.split('; ') ?? [];
  return new Map(
    problems.map((problem) => {
      const [name = '', complaint = ''] = problem.split(/ (.*)/s);
      const isForm = /^must match (pattern|format)/.test(complaint);
      return [
        name.replace(/\[(\d+)\]/g, '.$1'),
        `This ${isForm ? `is not in the right form: it ${complaint}` : complaint}.`,
      ];
    }),
  );
}
