// Where the arguments of a call go in its request, besides the URL's own places.
import {
  FORM_MEDIA_TYPE,
  type HttpConnection,
  type Json,
  type JsonObject,
  type ValueStyle,
} from '@belay/contracts';
import { bareNumbers } from '../bare-numbers.ts';
import { writeFields, type Field } from './fields.ts';

export interface Placed {
  readonly headers: Readonly<Record<string, string>>;
  readonly query: readonly Field[];
  readonly body?: string;
}

export const FORM_TYPE = 'application/x-www-form-urlencoded';

export function without(args: JsonObject, names: readonly string[]): JsonObject {
  return Object.fromEntries(Object.entries(args).filter(([name]) => !names.includes(name)));
}

export function jsonOf(value: Json): string {
  return bareNumbers(JSON.stringify(value));
}

export function formOf(args: JsonObject, styleOf: (name: string) => ValueStyle): string {
  const fields = Object.entries(args).map(([name, value]) => ({ name, value, style: styleOf(name) }));
  return writeFields(fields).join('&');
}

/** For a tool that no document describes: all in the body, or in the query where the method has none. */
export function placeByMethod(
  { method, encoding }: HttpConnection,
  args: JsonObject,
  own: Readonly<Record<string, string>>,
): Placed {
  if (method === 'GET' || method === 'HEAD')
    return {
      headers: own,
      query: Object.entries(args).map(([name, value]) => ({ name, value, style: 'repeat' })),
    };
  // Some servers refuse any body on a DELETE, so an empty one is left out.
  if (method === 'DELETE' && Object.keys(args).length === 0) return { headers: own, query: [] };
  const isForm =
    encoding === undefined ? FORM_MEDIA_TYPE.test(own['content-type'] ?? '') : encoding === 'form';
  return {
    headers: { 'content-type': isForm ? FORM_TYPE : 'application/json', ...own },
    query: [],
    body: isForm ? formOf(args, () => 'brackets') : jsonOf(args),
  };
}
