// An operation's parameters, as arguments of its tool.
import type { Json, JsonObject, Parameter, ValueStyle } from '@belay/contracts';
import { follow, mappingIn, textIn, UnusableError, type ApiDocument } from './document.ts';
import { freeName, type Schemas } from './schemas.ts';

export interface Argument {
  readonly name: string;
  readonly schema: JsonObject;
  readonly required: boolean;
}

export interface Context {
  readonly document: ApiDocument;
  readonly schemas: Schemas;
  /** What the entry sets itself, as `header x-tenant` or `query key`, in lower case. */
  readonly preset: ReadonlySet<string>;
}

const PLACES = ['path', 'query', 'header', 'cookie'] as const;
/** OpenAPI says to ignore the first three. The others belong to Belay, or to the connection. */
const OWN_HEADERS =
  /^(?:accept|content-type|authorization|idempotency-key|accept-encoding|content-(?:encoding|length)|transfer-encoding|host|connection|cookie|expect|upgrade|proxy-.*)$/i;
const DELIMITED: Readonly<Record<string, ValueStyle>> = {
  form: 'comma',
  spaceDelimited: 'space',
  pipeDelimited: 'pipe',
};

/** For a query parameter, a cookie or the field of a form. */
export function styleOf(
  name: string,
  { style = 'form', explode = style === 'form' }: JsonObject,
): ValueStyle {
  if (style === 'deepObject') return 'brackets';
  const delimited = Object.entries(DELIMITED).find(([known]) => known === style)?.[1];
  if (delimited === undefined) throw unknownStyle(name, style);
  return explode === true ? 'spread' : delimited;
}

function unknownStyle(name: string, style: Json): UnusableError {
  return new UnusableError(`${name} has the style ${textIn(style)}, which Belay does not write`);
}

/** `written` are those of the path and then those of the operation, which replace their namesakes. */
export function parametersOf(
  written: readonly Json[],
  { document, schemas, preset }: Context,
): { parameter: Parameter; argument: Argument }[] {
  const all = written.map((it) => follow(document, it));
  const keyOf = ({ name, in: place }: JsonObject): string => `${textIn(place)} ${textIn(name)}`;
  const taken = new Set<string>();
  return [...new Map(all.map((it) => [keyOf(it), it])).values()].flatMap((one) => {
    const name = textIn(one.name);
    const place = PLACES.find((it) => it === one.in);
    if (name === '') throw new UnusableError('a parameter has no name');
    if (place === undefined)
      throw new UnusableError(`the "in" of ${name} must be path, query, header or cookie`);
    if (preset.has(keyOf(one).toLowerCase()) || (place === 'header' && OWN_HEADERS.test(name))) return [];
    const [media] = Object.values(mappingIn(one.content));
    const writtenSchema = media === undefined ? one.schema : mappingIn(media).schema;
    const { default: fallback, type } = follow(document, writtenSchema);
    const style = media === undefined ? styleIn(place, one, type) : 'json';
    if (place === 'path' && style === 'json') throw new UnusableError(`${name} puts JSON in the path`);
    const argument = freeName(taken.has(name) ? `${place}_${name}` : name, (it) => taken.has(it));
    taken.add(argument);
    const schema = {
      ...schemas.convert(writtenSchema),
      ...(textIn(one.description) !== '' && { description: textIn(one.description) }),
      // The server would assume it anyway, and this way rules see it.
      ...(fallback !== undefined && fallback !== null && { default: fallback }),
    };
    const required = place === 'path' || one.required === true;
    return {
      parameter: { argument, name, in: place, style },
      argument: { name: argument, schema, required },
    };
  });
}

function styleIn(place: Parameter['in'], written: JsonObject, type: Json | undefined): ValueStyle {
  const name = textIn(written.name);
  if (place === 'query' || place === 'cookie') return styleOf(name, written);
  const { style = 'simple', explode } = written;
  if (style !== 'simple') throw unknownStyle(name, style);
  if (type === 'object' && (place === 'path' || explode === true))
    throw new UnusableError(`${name} puts an object in the ${place}, in a form that Belay does not write`);
  return 'comma';
}
