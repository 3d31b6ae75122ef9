// Writes arguments as the fields of a query or a form, so that none can become another field.
import { isJsonObject, UserError, type Json, type ValueStyle } from '@belay/contracts';
import { bareNumbers, bareText } from '../bare-numbers.ts';

export interface Field {
  readonly name: string;
  /** Undefined for one that the call leaves out. Its name stays taken. */
  readonly value: Json | undefined;
  readonly style: ValueStyle;
}

/** A name, and its value percent-encoded. */
type Pair = readonly [name: string, value: string];

const DELIMITERS = { comma: ',', space: ' ', pipe: '|' };

export function encode(text: string): string {
  return encodeURIComponent(text.toWellFormed());
}

/** Whether some server would take two names for one: `Role`, `role` and `role[]`, or `a.b` and `a_b`. */
function collide(left: string, right: string): boolean {
  const [a = '', b = ''] = [left, right].map((key) => `${key.trim().toLowerCase().replace(/[. ]/g, '_')}[`);
  return a.startsWith(b) || b.startsWith(a);
}

/** The items of a list, or the names and values of an object. Servers decode before they split, so escaping is no help. */
export function itemsOf(name: string, value: Json, delimiter: string): string[] {
  if (typeof value !== 'object') return [bareText(value)];
  const items = (isJsonObject(value) ? Object.entries(value).flat() : (value ?? [])).map(bareText);
  if (!items.some((item) => item.includes(delimiter))) return items;
  throw new UserError(`the items of ${name} are joined by "${delimiter}", so none may hold that.`);
}

/** As Stripe writes them. It reads an empty value as null. */
function bracketed(name: string, value: Json): Pair[] {
  if (typeof value !== 'object' || value === null)
    return [[name, value === null ? '' : encode(bareText(value))]];
  return Object.entries(value).flatMap(([key, item]) => {
    if (/^$|[[\]]/.test(key))
      throw new UserError(`a name inside ${name} must not be empty or hold a bracket.`);
    return bracketed(`${name}[${key}]`, item);
  });
}

function repeated(name: string, value: Json): Pair[] {
  const items = Array.isArray(value) ? value : [value];
  return items.filter((item) => item !== null).map((item) => [name, encode(bareText(item))]);
}

function pairsOf({ name, value, style }: Field): Pair[] {
  if (value === undefined) return [];
  if (style === 'brackets') return bracketed(name, value);
  if (style === 'json') return [[name, encode(bareNumbers(JSON.stringify(value)))]];
  if (style === 'spread' && isJsonObject(value))
    return Object.entries(value).flatMap(([key, item]) => repeated(key, item));
  if (style === 'spread' || style === 'repeat') return repeated(name, value);
  const delimiter = DELIMITERS[style];
  const items = itemsOf(name, value, delimiter).map(encode);
  return items.length === 0 ? [] : [[name, items.join(style === 'comma' ? delimiter : encode(delimiter))]];
}

/** `fixed` are the names that the tool sets itself. */
export function writeFields(fields: readonly Field[], fixed: readonly string[] = []): string[] {
  return fields.flatMap((field) => {
    const spreads = field.style === 'spread' && isJsonObject(field.value);
    const names = field.value === undefined ? [] : spreads ? Object.keys(field.value) : [field.name];
    for (const name of names) {
      if (fixed.some((other) => collide(other, name)))
        throw new UserError(
          `the argument ${name} would replace a query parameter that the tool sets itself.`,
        );
      const mayStray = spreads || name.includes('[');
      const other = mayStray && fields.find((it) => it !== field && collide(it.name, name));
      if (other) throw new UserError(`${name} would replace the argument ${other.name}.`);
    }
    return pairsOf(field).map(([name, value]) => `${encode(name)}=${value}`);
  });
}
