// Puts arguments where an OpenAPI document says that they go.
import {
  FORM_MEDIA_TYPE,
  isJsonObject,
  type Json,
  type JsonObject,
  type Operation,
  type Parameter,
} from '@belay/contracts';
import { bareText } from '../bare-numbers.ts';
import { itemsOf, writeFields, type Field } from './fields.ts';
import { headerText } from './headers.ts';
import { formOf, jsonOf, without, type Placed } from './placed.ts';

/** `own` are the headers that the definition sets. No argument replaces one. */
export function placeByOperation(
  { parameters, body }: Operation,
  args: JsonObject,
  own: Readonly<Record<string, string>>,
): Placed {
  const valueOf = (name: string): Json | undefined => (Object.hasOwn(args, name) ? args[name] : undefined);
  const fieldsIn = (place: Parameter['in']): Field[] =>
    parameters
      .filter((parameter) => parameter.in === place)
      .map(({ name, argument, style }) => ({ name, style, value: valueOf(argument) ?? undefined }));
  const cookies = writeFields(fieldsIn('cookie'));
  const headers = {
    ...Object.fromEntries(fieldsIn('header').flatMap(headerOf)),
    ...own,
    ...(cookies.length > 0 && { cookie: [own.cookie ?? [], cookies].flat().join('; ') }),
  };
  const query = fieldsIn('query');
  const rest = without(
    args,
    parameters.map(({ argument }) => argument),
  );
  const content = body?.argument === undefined ? rest : valueOf(body.argument);
  if (body === undefined || content === undefined) return { headers, query };
  return { headers: { ...headers, 'content-type': body.mediaType }, query, body: textOf(body, content) };
}

function headerOf({ name, value, style }: Field): [string, string][] {
  if (value === undefined) return [];
  const text = style === 'json' ? jsonOf(value) : itemsOf(name, value, ',').join(',');
  return [[name.toLowerCase(), headerText(name, text)]];
}

function textOf({ mediaType, styles = {} }: NonNullable<Operation['body']>, content: Json): string {
  if (FORM_MEDIA_TYPE.test(mediaType) && isJsonObject(content))
    return formOf(content, (name) => (Object.hasOwn(styles, name) && styles[name]) || 'repeat');
  return /[/+]json\s*(?:;|$)/i.test(mediaType) ? jsonOf(content) : bareText(content);
}
