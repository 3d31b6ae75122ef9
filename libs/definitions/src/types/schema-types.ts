// JSON Schema as TypeScript. What a type cannot say, such as a pattern or a bound, is left to the validator.
import { isJsonObject, isLongInteger, json, type Json, type JsonObject } from '@belay/contracts';
import { valueAt } from '@belay/policy';

const ANY = 'Json';

/** Gives the name of the type that a `$ref` stands for. */
export type NameRef = (pointer: string, target: Json) => string;

export function docComment(text: Json | undefined): string {
  if (typeof text !== 'string' || text.trim() === '') return '';
  return `/** ${text.trim().replaceAll(/\s+/g, ' ').replaceAll('*/', '*\\/')} */\n`;
}

export function propertyName(name: string): string {
  return /^[a-z_]\w*$/i.test(name) ? name : JSON.stringify(name);
}

export function block(members: readonly string[]): string {
  return `{\n  ${members.join('\n').replaceAll('\n', '\n  ')}\n}`;
}

function joined(types: readonly string[], operator: '|' | '&'): string {
  const distinct = [...new Set(types)];
  return distinct.length > 1 ? `(${distinct.join(` ${operator} `)})` : (distinct[0] ?? 'never');
}

function union(types: readonly string[]): string {
  return types.includes(ANY) ? ANY : joined(types, '|');
}

function intersection(types: readonly string[]): string {
  const telling = types.filter((type) => type !== ANY);
  return telling.length === 0 ? ANY : joined(telling, '&');
}

function listOf(value: Json | undefined): Json[] {
  if (value === undefined) return [];
  return Array.isArray(value) ? value : [value];
}

/** Turns the parts of one schema into types. */
export class SchemaTypes {
  readonly #root: JsonObject;
  readonly #nameRef: NameRef;

  constructor(root: JsonObject, nameRef: NameRef) {
    this.#root = root;
    this.#nameRef = nameRef;
  }

  of(schema: Json): string {
    if (!isJsonObject(schema)) return schema === false ? 'never' : ANY;
    const choices = [schema.anyOf, schema.oneOf].filter((it) => Array.isArray(it));
    return intersection([
      this.#own(schema),
      this.#referred(schema.$ref),
      ...listOf(schema.allOf).map((part) => this.of(part)),
      ...choices.map((choice) => union(choice.map((part) => this.of(part)))),
    ]);
  }

  #own(schema: JsonObject): string {
    const values = schema.const === undefined ? schema.enum : [schema.const];
    if (Array.isArray(values)) return union(values.map((value) => JSON.stringify(value)));
    const kinds = listOf(schema.type ?? (schema.properties && 'object') ?? (schema.items && 'array'));
    if (kinds.length === 0) return ANY;
    const nullable = schema.nullable === true ? ['null'] : [];
    return union([...kinds.map((kind) => this.#ofKind(kind, schema)), ...nullable]);
  }

  #ofKind(kind: Json, schema: JsonObject): string {
    if (kind === 'object') return this.#object(schema);
    if (kind === 'array') return this.#array(schema);
    if (kind === 'string' || kind === 'boolean' || kind === 'null') return kind;
    // A long integer travels as the string of its digits.
    const mayBeLong = schema.format === 'int64' || [schema.minimum, schema.maximum].some(isLongInteger);
    return mayBeLong ? '(number | `${bigint}`)' : 'number';
  }

  /** Unlisted fields are left out unless the schema asks for them, so that a misspelt name is a compile error. */
  #object({ properties, required, additionalProperties: others, patternProperties }: JsonObject): string {
    const listed = isJsonObject(properties) ? properties : {};
    const needed = listOf(required).filter((name) => typeof name === 'string');
    const members = [...new Set([...Object.keys(listed), ...needed])].map((name) => {
      const field = Object.hasOwn(listed, name) ? (listed[name] ?? true) : true;
      const comment = docComment(isJsonObject(field) ? field.description : undefined);
      return `${comment}${propertyName(name)}${needed.includes(name) ? '' : '?'}: ${this.of(field)};`;
    });
    if (members.length === 0)
      return `{ [key: string]: ${patternProperties ? ANY : this.of(others ?? true)} }`;
    return block(others || patternProperties ? [...members, `[key: string]: ${ANY} | undefined;`] : members);
  }

  #array({ items, prefixItems, additionalItems, minItems }: JsonObject): string {
    const [first, rest] = Array.isArray(items) ? [items, additionalItems] : [listOf(prefixItems), items];
    const others = `${this.of(rest ?? true)}[]`;
    if (first.length === 0) return others;
    const needed = typeof minItems === 'number' ? minItems : 0;
    const parts = first.map((item, index) => `${this.of(item)}${index < needed ? '' : '?'}`);
    return `[${(rest === false ? parts : [...parts, `...${others}`]).join(', ')}]`;
  }

  #referred(ref: Json | undefined): string {
    if (typeof ref !== 'string' || !/^#(\/|$)/.test(ref)) return ANY;
    const pointer = decodeURIComponent(ref.slice(1));
    const target = json.safeParse(valueAt(this.#root, pointer));
    return target.success ? this.#nameRef(pointer, target.data) : ANY;
  }
}
