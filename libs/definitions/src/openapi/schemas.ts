// From a document's schemas to JSON Schemas for what a request may hold, each complete in itself.
import {
  asText,
  isJsonObject,
  mapSubschemas,
  upgradeBounds,
  type Json,
  type JsonObject,
} from '@belay/contracts';
import { follow, listIn, mappingIn, textIn, type ApiDocument } from './document.ts';

const DEFS = '#/$defs/';
const COMPONENTS = '#/components/schemas/';
/** These only cost tokens, or would move the base of references. */
const DROPPED =
  /^(?:x-.*|examples?|xml|externalDocs|discriminator|nullable|writeOnly|default|\$id|\$schema|\$defs)$/s;
const ANNOTATIONS = new Set(['description', 'title', 'default', 'deprecated']);

/** A free name made of `wanted`, in the characters that every provider takes. */
export function freeName(wanted: string, isTaken: (name: string) => boolean): string {
  const plain = /^[\w.-]+$/.test(wanted) ? wanted : wanted.replace(/[^\w.-]+/g, '_').replace(/^_|_$/g, '');
  const stem = (plain === '__proto__' ? '' : plain.slice(0, 60)) || 'value';
  let name = stem;
  for (let count = 2; isTaken(name); count++) name = `${stem}_${count}`;
  return name;
}

export class Schemas {
  readonly #document: ApiDocument;
  /** The name under `$defs` of each schema that is referred to. */
  readonly #names = new Map<string, string>();
  /** By that name. Each is converted when it is first needed. */
  readonly #definitions = new Map<string, JsonObject | (() => JsonObject)>();

  constructor(document: ApiDocument) {
    this.#document = document;
  }

  /** Its references point into `$defs`, which `complete` adds. A `parent` is one that the schema extends. */
  convert(written: Json | undefined, isParent = false): JsonObject {
    if (written === false) return { not: {} };
    const { $ref, allOf, ...own } = mappingIn(written);
    const schema = mapSubschemas(this.#forRequests(own), (inner) => this.convert(inner));
    // An `allOf` of one schema and nothing more only gives that schema a description.
    const extendsOthers = listIn(allOf).length > 1 || 'properties' in own;
    if (allOf !== undefined)
      schema.allOf = listIn(allOf).map((it) => this.convert(it, extendsOthers || isParent));
    if (typeof $ref === 'string') schema.$ref = this.#referenceTo($ref, isParent);
    upgradeBounds(schema);
    // The forms of a `oneOf` often overlap where a discriminator tells them apart. The server can do that.
    if (schema.oneOf !== undefined && schema.anyOf === undefined) {
      schema.anyOf = schema.oneOf;
      delete schema.oneOf;
    }
    return own.nullable === true ? orNull(schema) : schema;
  }

  /** The converted schema that a converted `$ref` stands for. */
  definition(reference: string): JsonObject {
    const name = reference.slice(DEFS.length);
    const found = this.#definitions.get(name) ?? {};
    const schema = typeof found === 'function' ? found() : found;
    this.#definitions.set(name, schema);
    return schema;
  }

  /** `root` with all that it refers to: in place if that is used once or is a plain value, else under `$defs`. */
  complete(root: JsonObject): JsonObject {
    const uses = new Map<string, number>();
    const count = (schema: JsonObject): JsonObject => {
      if (typeof schema.$ref === 'string') uses.set(schema.$ref, (uses.get(schema.$ref) ?? 0) + 1);
      return mapSubschemas(schema, count);
    };
    count(root);
    for (const [reference] of uses) count(this.definition(reference));
    const shared = new Set(
      [...uses.keys()].filter((it) => uses.get(it) !== 1 && !isPlain(this.definition(it))),
    );
    const inline = (schema: JsonObject): JsonObject => {
      const copy = mapSubschemas(schema, inline);
      const { $ref, ...own } = copy;
      if (typeof $ref !== 'string' || shared.has($ref)) return copy;
      const target = inline(this.definition($ref));
      if (Object.keys(own).every((keyword) => ANNOTATIONS.has(keyword))) return { ...target, ...own };
      return { ...own, allOf: [target, ...listIn(own.allOf)] };
    };
    const defs = [...shared].map((it) => [it.slice(DEFS.length), inline(this.definition(it))]);
    return { ...inline(root), ...(defs.length > 0 && { $defs: Object.fromEntries(defs) }) };
  }

  /** One level of a schema, less what only responses hold. */
  #forRequests(written: JsonObject): JsonObject {
    const schema = Object.fromEntries(Object.entries(written).filter(([keyword]) => !DROPPED.test(keyword)));
    const properties = Object.entries(mappingIn(written.properties));
    const readOnly = properties.filter(([, it]) => follow(this.#document, it).readOnly === true);
    const isSent = (name: Json): boolean => !readOnly.some(([other]) => other === name);
    if (readOnly.length > 0) {
      schema.properties = Object.fromEntries(properties.filter(([name]) => isSent(name)));
      // A list that has become empty would admit any name.
      if (readOnly.length === properties.length)
        schema.properties = Object.fromEntries(readOnly.map(([name]) => [name, false]));
    }
    if (Array.isArray(written.required)) schema.required = written.required.filter(isSent);
    else delete schema.required;
    // Makers write this where they do not publish the values.
    if (listIn(written.enum).length === 0) delete schema.enum;
    // Belay would fill a default in, and an update would then overwrite a field that the call left alone.
    if (written.default !== undefined && written.default !== null)
      schema.description = `${textIn(written.description)} Default: ${asText(written.default)}`.trim();
    return schema;
  }

  #referenceTo(reference: string, isParent: boolean): string {
    const target = this.#document.resolve(reference);
    const kinds = isParent ? [] : this.#kindsOf(reference, mappingIn(target));
    const key = kinds.length > 0 ? `kinds of ${reference}` : reference;
    const known = this.#names.get(key);
    if (known !== undefined) return DEFS + known;
    const name = freeName(reference.split('/').at(-1) ?? '', (it) => this.#definitions.has(it));
    this.#names.set(key, name);
    this.#definitions.set(name, () =>
      kinds.length > 0
        ? { anyOf: kinds.map((kind) => this.convert(this.#document.resolve(kind), true)) }
        : this.convert(target),
    );
    return DEFS + name;
  }

  /** A parent with a discriminator stands for its children, whose properties its own list would refuse. */
  #kindsOf(reference: string, { discriminator, oneOf, anyOf }: JsonObject): string[] {
    if (!isJsonObject(discriminator) || oneOf !== undefined || anyOf !== undefined) return [];
    const mapped = Object.values(mappingIn(discriminator.mapping)).map(textIn);
    const children = Object.entries(mappingIn(mappingIn(this.#document.root.components).schemas))
      .filter(([, it]) => listIn(mappingIn(it).allOf).some((part) => mappingIn(part).$ref === reference))
      .map(([name]) => name);
    return [...new Set([...mapped, ...children].map((it) => (it.includes('/') ? it : COMPONENTS + it)))];
  }
}

function isPlain(schema: JsonObject): boolean {
  const text = JSON.stringify(schema);
  return text.length <= 200 && !text.includes('"$ref"');
}

/** OpenAPI 3.0's `nullable`, which some 3.1 documents still use. */
function orNull(schema: JsonObject): JsonObject {
  const { type, description } = schema;
  if (['$ref', 'allOf', 'anyOf', 'oneOf'].some((keyword) => keyword in schema)) {
    const { description: _moved, ...rest } = schema;
    return { ...(description !== undefined && { description }), anyOf: [rest, { type: 'null' }] };
  }
  return {
    ...schema,
    ...(type !== undefined && { type: [...new Set([type, 'null'].flat())] }),
    ...(Array.isArray(schema.enum) && { enum: [...new Set([...schema.enum, null])] }),
  };
}
