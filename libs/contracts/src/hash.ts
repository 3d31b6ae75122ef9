import { hash } from 'node:crypto';

export function sha256(text: string): string {
  return hash('sha256', text, 'hex');
}

/**
 * A value's RFC 8785 form, in which key order does not matter. That standard is ECMAScript's own JSON with sorted keys.
 * Every event passes through here, and the reference library, which the tests compare this with, takes twice as long.
 */
export function canonicalJson(value: unknown): string {
  if (typeof value === 'string') return quoted(value);
  if (typeof value !== 'object' || value === null) return JSON.stringify(value) ?? 'null';
  if (Array.isArray(value)) return `[${value.map(canonicalJson).join(',')}]`;
  let members = '';
  for (const { key, label } of sortedFields(Object.keys(value))) {
    const member: unknown = Reflect.get(value, key);
    if (member !== undefined) members += (members && ',') + label + canonicalJson(member);
  }
  return `{${members}}`;
}

// oxlint-disable-next-line no-control-regex -- these are what JSON escapes
const NEEDS_ESCAPE = /["\\\u0000-\u001f\ud800-\udfff]/;

function quoted(text: string): string {
  return NEEDS_ESCAPE.test(text) ? JSON.stringify(text) : `"${text}"`;
}

interface Shape {
  readonly keys: readonly string[];
  readonly fields: readonly { readonly key: string; readonly label: string }[];
}

const MOST_KEYS_IN_A_SHAPE = 32;
const LONGEST_KEY_IN_A_SHAPE = 64;
const SHAPES_OF_ONE_SIZE = 16;
/** Events come in few shapes, so the latest are kept in sorted form, by their number of keys. */
const shapes: Shape[][] = Array.from({ length: MOST_KEYS_IN_A_SHAPE + 1 }, () => []);

function sortedFields(keys: readonly string[]): Shape['fields'] {
  const alike = shapes[keys.length];
  const known = alike?.find((shape) => shape.keys.every((key, index) => key === keys[index]));
  if (known) return known.fields;
  const fields = keys.toSorted().map((key) => ({ key, label: `${quoted(key)}:` }));
  if (alike && keys.every(({ length }) => length <= LONGEST_KEY_IN_A_SHAPE)) {
    alike.unshift({ keys, fields });
    alike.splice(SHAPES_OF_ONE_SIZE);
  }
  return fields;
}

export function hashOf(value: object): string {
  return sha256(canonicalJson(value));
}

export function matchesHash({ hash: claimed, ...content }: { readonly hash?: unknown }): boolean {
  try {
    return hashOf(content) === claimed;
  } catch {
    // It nests too deeply to be written out, as no stored event does.
    return false;
  }
}
