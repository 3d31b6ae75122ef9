// The schemas inside a schema, and where its references lead.
import { isJsonObject, type Json, type JsonObject } from '@belay/contracts';
import { validateAgainst } from '../schema.ts';

export interface Part {
  readonly root: JsonObject;
  /** From the root, as a URI fragment without its `#`. */
  readonly pointer: string;
  readonly schema: JsonObject;
  /** What its references are relative to. */
  readonly base: string;
}

const ROOT_BASE = 'belay://schema/root';

export function wholeOf(root: JsonObject): Part {
  return { root, pointer: '', schema: root, base: baseOf(root, ROOT_BASE) };
}

function addressOf(reference: string, base: string): string {
  if (reference.startsWith('#')) return base + reference;
  return URL.canParse(reference, base) ? new URL(reference, base).href : reference;
}

function baseOf({ $id }: JsonObject, outer: string): string {
  return typeof $id === 'string' ? addressOf($id, outer).replace(/#.*/, '') : outer;
}

/** The schema at `keys`. `true` says what `{}` does, and `false` leaves nothing to look at. */
export function inside(part: Part, ...keys: string[]): Part | undefined {
  let { pointer, base } = part;
  let found: Json | undefined = part.schema;
  for (const key of keys) {
    if (typeof found !== 'object' || found === null) return undefined;
    found = Object.getOwnPropertyDescriptor(found, key)?.value;
    if (found === undefined) return undefined;
    pointer += `/${encodeURIComponent(key.replaceAll('~', '~0').replaceAll('/', '~1'))}`;
    if (isJsonObject(found)) base = baseOf(found, base);
  }
  const schema = found === true ? {} : found;
  return isJsonObject(schema) ? { root: part.root, pointer, schema, base } : undefined;
}

/** Where the part's reference leads, unless it has none or that is outside the schema. */
export function resolve({ root, schema, base }: Part): Part | undefined {
  const reference = schema.$ref ?? schema.$dynamicRef ?? schema.$recursiveRef;
  if (typeof reference !== 'string') return undefined;
  const [resource = '', fragment = ''] = addressOf(reference, base).split('#');
  const named = namedParts(root);
  if (!fragment.startsWith('/')) return named.get(`${resource}#${fragment}`);
  const start = named.get(`${resource}#`);
  if (fragment === '/') return start;
  const keys = fragment
    .split('/')
    .map((key) => decodeURIComponent(key).replaceAll('~1', '/').replaceAll('~0', '~'));
  return start && inside(start, ...keys.slice(1));
}

const indexes = new WeakMap<JsonObject, ReadonlyMap<string, Part>>();

/** Each part that has an `$id` or an anchor, by its address. */
function namedParts(root: JsonObject): ReadonlyMap<string, Part> {
  const known = indexes.get(root);
  if (known) return known;
  const index = new Map<string, Part>();
  const visit = (part: Part | undefined): void => {
    if (part === undefined) return;
    const { $id, $anchor, $dynamicAnchor } = part.schema;
    for (const anchor of ['', $anchor, $dynamicAnchor, typeof $id === 'string' && $id.split('#')[1]]) {
      const address = typeof anchor === 'string' && `${part.base}#${anchor}`;
      if (address && !index.has(address)) index.set(address, part);
    }
    for (const [key, held] of Object.entries(part.schema)) {
      if (Array.isArray(held)) for (const at of held.keys()) visit(inside(part, key, String(at)));
      else visit(inside(part, key));
    }
  };
  visit(wholeOf(root));
  indexes.set(root, index);
  return index;
}

/** Validators are kept by their schema's identity, so each part's must stay the same object. */
const standalones = new WeakMap<JsonObject, Map<string, JsonObject>>();

export function fitsPart({ root, pointer }: Part, value: Json): boolean {
  const known = standalones.get(root) ?? new Map<string, JsonObject>();
  const schema = known.get(pointer) ?? standalone(root, pointer);
  standalones.set(root, known.set(pointer, schema));
  return validateAgainst(schema, value) === undefined;
}

function standalone(root: JsonObject, pointer: string): JsonObject {
  const { base } = wholeOf(root);
  // Ajv skips past a schema that is only a `$ref`, and would then look for the part in the wrong place.
  const whole = { ...root, $id: base, allOf: root.allOf ?? [true] };
  return { $schema: root.$schema ?? null, $ref: `${base}#${pointer}`, definitions: { whole } };
}
