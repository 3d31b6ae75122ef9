// Puts arguments into a URL so that none can leave its place.
import { randomBytes } from 'node:crypto';
import { unescape } from 'node:querystring';
import {
  resolveVariables,
  UserError,
  variablesIn,
  type Environment,
  type JsonObject,
} from '@belay/contracts';
import { secretsInUrl, secretsInUrlVariable } from '../secrets/discover.ts';
import { encode, itemsOf, writeFields, type Field } from './fields.ts';

/** A `${VAR}` or a `{name}`. One pass fills both, so neither is looked for in what the other put in. */
const SLOT = /(\$\{[^}]*\}|\{[^{}]+\})/;
/** Stands for an argument while the URL is parsed. Parsing leaves it as it is, and no variable holds it. */
const MARK = `m${randomBytes(8).toString('hex')}`;
const MARKED = new RegExp(`${MARK}(\\d+)x`, 'g');
/** How often a proxy and the server behind it might decode a path. */
const DECODINGS = 3;

export interface UrlTemplate {
  /** With its variables resolved, and a mark in place of each argument. */
  readonly url: URL;
  /** The arguments, in the order of their marks. */
  readonly names: readonly string[];
  readonly secrets: readonly string[];
  /** An OpenAPI operation's path takes a list, joined by commas. */
  readonly takesLists: boolean;
}

function checkPlaces({ url, names }: UrlTemplate): void {
  const places = [url.pathname, ...url.searchParams.values()].join('/');
  const misplaced = names.find((_name, index) => !places.includes(`${MARK}${index}x`));
  if (misplaced === undefined) return;
  throw new UserError(`{${misplaced}} in its URL is not in the path or a query value.`);
}

/** `path` is an operation's. It goes after the path of `template`, and no variable is looked for in it. */
export function parseTemplate(template: string, environment: Environment, path?: string): UrlTemplate {
  const names: string[] = [];
  const markFor = (slot: string): string => `${MARK}${names.push(slot.slice(1, -1)) - 1}x`;
  const variables: string[] = [];
  const secrets: string[] = [];
  let text = '';
  for (const [index, part] of template.split(SLOT).entries()) {
    if (index % 2 === 0) text += part;
    else if (part.startsWith('{')) text += markFor(part);
    else {
      const value = resolveVariables(part, environment);
      // A default is written in the definition, so it is no secret.
      if (value !== variablesIn(part)[0]?.fallback) secrets.push(...secretsInUrlVariable(text, value));
      variables.push(value);
      text += value;
    }
  }
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.protocol !== 'http:' && url?.protocol !== 'https:') {
    // The resolved text may hold a secret in a place that nothing could recognise.
    const shown = template.replace(/\/\/[^/]*@/, '//').replace(/\?.*/s, '');
    throw new UserError(`${shown} does not give a valid http or https URL.`);
  }
  const user = unescape(url.username);
  secrets.push(...secretsInUrl(url), ...variables.filter((value) => user.includes(unescape(value))));
  if (path !== undefined)
    url.pathname = url.pathname.replace(/\/+$/, '') + path.replace(/\{[^{}]+\}/g, markFor);
  const parsed = { url, names, secrets, takesLists: path !== undefined };
  checkPlaces(parsed);
  return parsed;
}

function fill(
  text: string,
  { names, takesLists }: UrlTemplate,
  args: JsonObject,
  place: 'path' | 'query',
): string {
  return text.replace(MARKED, (_mark, index: string) => {
    const name = names[Number(index)] ?? '';
    const value = Object.hasOwn(args, name) ? args[name] : undefined;
    if (value === undefined || (typeof value === 'object' && !(takesLists && Array.isArray(value)))) {
      throw new UserError(
        `the argument ${name} goes in the URL, and must be a string, a number or a boolean.`,
      );
    }
    const items = itemsOf(name, value, ',');
    if (place === 'path' && items.join('').trim() === '') {
      throw new UserError(`the argument ${name} goes in the URL path, and must not be empty.`);
    }
    return items.map(encode).join(',');
  });
}

/** Escaping cannot protect dots, and some servers decode `%2F` or drop `;…` before they resolve them. */
function hasDotSegment(segment: string): boolean {
  let decoded = segment;
  for (let round = 0; round < DECODINGS; round++) decoded = unescape(decoded);
  return decoded.split(/[/\\]/).some((part) => /^\.\.?(?:;|$)/.test(part.trim()));
}

function fillPath(template: UrlTemplate, args: JsonObject): string {
  const segments = template.url.pathname.split('/').map((segment) => {
    if (!segment.includes(MARK)) return segment;
    const filled = fill(segment, template, args, 'path');
    if (!hasDotSegment(filled)) return filled;
    const names = [...segment.matchAll(MARKED)].map(([, index]) => template.names[Number(index)]);
    throw new UserError(`${names.join(' and ')} must not put "." or ".." in the URL path.`);
  });
  return segments.join('/');
}

/** `path` includes the query, and must be sent as it is: parsing it again could undo the checks. */
export function fillUrl(
  template: UrlTemplate,
  args: JsonObject,
  query: readonly Field[],
): { origin: string; path: string } {
  const { url } = template;
  const fixed = fill(url.search.slice(1), template, args, 'query');
  const search = [fixed, ...writeFields(query, [...url.searchParams.keys()])]
    .filter((pair) => pair !== '')
    .join('&');
  return { origin: url.origin, path: fillPath(template, args) + (search && `?${search}`) };
}
