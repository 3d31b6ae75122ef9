// An operation's request body, as arguments of its tool.
import {
  FORM_MEDIA_TYPE,
  type Json,
  type JsonObject,
  type Operation,
  type ValueStyle,
} from '@belay/contracts';
import { listIn, mappingIn, textIn, UnusableError } from './document.ts';
import { styleOf, type Argument } from './parameters.ts';
import { freeName, type Schemas } from './schemas.ts';

export interface Body {
  readonly placing: NonNullable<Operation['body']>;
  readonly args: readonly Argument[];
  /** What the body says of properties that it does not list, where its own are the tool's arguments. */
  readonly others?: Json | undefined;
}

const TEXT = /^text\/[^*]|[/+]xml\s*(?:;|$)/i;
/** In the order of choice. */
const MEDIA_TYPES = [
  /^application\/json$/i,
  /^[^*]*[/+]json\s*(?:;|$)/i,
  FORM_MEDIA_TYPE,
  /^(?:\*|application)\/\*/,
  TEXT,
];
/** A schema with no other keyword means the same once its properties stand beside the parameters. */
const MERGEABLE =
  /^(?:type|properties|required|additionalProperties|allOf|\$ref|description|title|deprecated)$/;

/** Its properties are arguments of their own, unless it is no plain object or shares a name with a parameter. */
export function bodyOf(
  { content, required, description }: JsonObject,
  parameters: readonly string[],
  schemas: Schemas,
): Body | undefined {
  const types = Object.keys(mappingIn(content));
  if (types.length === 0) return undefined;
  const [chosen] = MEDIA_TYPES.flatMap((wanted) => types.filter((type) => wanted.test(type)));
  if (chosen === undefined)
    throw new UnusableError(`its body is ${types.join(' or ')}, and Belay sends JSON, forms and text`);
  const media = mappingIn(mappingIn(content)[chosen]);
  const mediaType = chosen.includes('*') ? 'application/json' : chosen;
  const placing = { mediaType, ...(FORM_MEDIA_TYPE.test(chosen) && stylesOf(mappingIn(media.encoding))) };
  const isText = TEXT.test(chosen) && !/json/i.test(chosen);
  const schema = isText ? { type: 'string' } : schemas.convert(media.schema);

  const parts = partsOf(schema, schemas);
  const merged = parts.every(isMergeable) ? merge(parts) : undefined;
  const isTaken = (name: string): boolean => parameters.some((it) => it.toLowerCase() === name.toLowerCase());
  if (merged && merged.args.length > 0 && !merged.args.some(({ name }) => isTaken(name)))
    return { placing, ...merged };
  const name = freeName('body', isTaken);
  const whole = {
    ...(FORM_MEDIA_TYPE.test(chosen) && { type: 'object' }),
    ...schema,
    description: textIn(description) || `The body of the request, sent as ${mediaType}.`,
  };
  return {
    placing: { ...placing, argument: name },
    args: [{ name, schema: whole, required: required === true }],
  };
}

function stylesOf(encoding: JsonObject): { styles?: Record<string, ValueStyle> } {
  const styles = Object.entries(encoding).flatMap(([name, written]): [string, ValueStyle][] => {
    const { style, explode, contentType } = mappingIn(written);
    if (style !== undefined || explode !== undefined) return [[name, styleOf(name, mappingIn(written))]];
    return /json/i.test(textIn(contentType)) ? [[name, 'json']] : [];
  });
  return styles.length > 0 ? { styles: Object.fromEntries(styles) } : {};
}

/** The schema, and each that it says a value must also fit. */
function partsOf(schema: JsonObject, schemas: Schemas): JsonObject[] {
  const parts = new Set([schema]);
  for (const { $ref, allOf } of parts) {
    if (typeof $ref === 'string') parts.add(schemas.definition($ref));
    for (const part of listIn(allOf)) parts.add(mappingIn(part));
  }
  return [...parts];
}

function isMergeable(part: JsonObject): boolean {
  return (
    [part.type ?? 'object'].flat().includes('object') && Object.keys(part).every((it) => MERGEABLE.test(it))
  );
}

/** Many documents forget to require a body, so a property that it requires is required in any case. */
function merge(parts: readonly JsonObject[]): Omit<Body, 'placing'> {
  const required = parts.flatMap((part) => listIn(part.required));
  const byName = new Map<string, Json[]>();
  for (const [name, schema] of parts.flatMap((part) => Object.entries(mappingIn(part.properties))))
    if (schema !== false) byName.set(name, [...(byName.get(name) ?? []), schema]);
  const args = [...byName].map(([name, allOf]) => ({
    name,
    schema: allOf.length > 1 ? { allOf } : mappingIn(allOf[0]),
    required: required.includes(name),
  }));
  const others = parts.flatMap(({ additionalProperties }) => additionalProperties ?? []);
  return { args, others: others.includes(false) ? false : others[0] };
}
