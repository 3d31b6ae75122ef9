// The headers that a definition writes, filled in so that each stays one header with one value.
import { unescape } from 'node:querystring';
import {
  asText,
  messageOf,
  resolveVariables,
  UserError,
  variablesIn,
  type Environment,
  type JsonObject,
} from '@belay/contracts';
import { evaluate, ExpressionError, renderText } from '@belay/policy';
import type { Attempt } from '../attempt.ts';
import { isCredential, secretsInHeader } from '../secrets/discover.ts';

type Written = Readonly<Record<string, string>>;
/** Without `args`, as for a connection that many calls share, braces are text. */
type Caller = Pick<Attempt, 'hide'> & { readonly args?: JsonObject };

/** `text`, which came from an argument, if it can stand in the header `name`. */
export function headerText(name: string, text: string): string {
  if (!/^[\t\x20-\x7e\xa0-\xff]*$/.test(text))
    throw new UserError(`the header ${name} cannot hold line breaks or characters beyond Latin-1.`);
  if (name.toLowerCase() === 'cookie' && text.includes(';'))
    throw new UserError('a value in the header cookie cannot hold a semicolon.');
  return text;
}

/** Undefined where the whole value is one expression that gives null. */
function render(
  name: string,
  template: string,
  args: JsonObject,
  environment: Environment,
): string | undefined {
  const fill = (source: string): string | null => {
    const value = evaluate(source, { args });
    return value === null ? null : headerText(name, asText(value));
  };
  try {
    const value = renderText(template, fill, (literal) => resolveVariables(literal, environment));
    return value === null ? undefined : asText(value);
  } catch (error) {
    if (!(error instanceof ExpressionError)) throw error;
    throw new UserError(`the header ${name} could not be filled in: ${messageOf(error)}`);
  }
}

/** Names keep their case. Throws a UserError where a variable is missing or a value does not fit. */
export function fillHeaders(written: Written, caller: Caller, environment: Environment): [string, string][] {
  return Object.entries(written).flatMap(([name, template]): [string, string][] => {
    const values = variablesIn(template).flatMap((variable) => environment[variable.name] ?? []);
    caller.hide(values.filter((value) => isCredential(name, value)));
    const filled =
      caller.args && template.includes('{{')
        ? render(name, template, caller.args, environment)
        : resolveVariables(template, environment);
    if (filled === undefined) return [];
    // A secret read from a file often ends in a newline.
    const value = filled.trim();
    caller.hide(secretsInHeader(name.toLowerCase(), value));
    return [[name, value]];
  });
}

export function basicLogin(user: string, password: string): string {
  return `Basic ${Buffer.from(`${user}:${password}`).toString('base64')}`;
}

/** Those of an HTTP request, in lower case, with the login that its URL holds. */
export function ownHeaders(
  written: Written,
  url: URL,
  caller: Caller,
  environment: Environment,
): Record<string, string> {
  const headers: Record<string, string> = {};
  if (url.username !== '' || url.password !== '') {
    headers.authorization = basicLogin(unescape(url.username), unescape(url.password));
    caller.hide(secretsInHeader('authorization', headers.authorization));
  }
  for (const [name, value] of fillHeaders(written, caller, environment)) headers[name.toLowerCase()] = value;
  return headers;
}
