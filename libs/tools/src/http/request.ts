import { unescape } from 'node:querystring';
import {
  resolveVariables,
  variablesIn,
  type Environment,
  type HttpConnection,
  type JsonObject,
} from '@belay/contracts';
import type { Attempt } from '../attempt.ts';
import { bareNumbers, markNumbers } from '../bare-numbers.ts';
import { isCredential, secretsInHeader } from '../secrets/discover.ts';
import { fillUrl, parseTemplate, type UrlTemplate } from './url.ts';

export interface HttpRequest {
  readonly method: HttpConnection['method'];
  readonly origin: string;
  readonly path: string;
  readonly headers: Record<string, string>;
  readonly body: string | undefined;
}

const DEFAULT_HEADERS = {
  accept: 'application/json, */*;q=0.8',
  'accept-encoding': 'gzip',
  'user-agent': 'belay',
};

export function ownHeaders(
  connection: Pick<HttpConnection, 'headers'>,
  url: URL,
  attempt: Pick<Attempt, 'hide'>,
  environment: Environment,
): Record<string, string> {
  const headers: Record<string, string> = {};
  if (url.username !== '' || url.password !== '') {
    const credentials = `${unescape(url.username)}:${unescape(url.password)}`;
    headers.authorization = `Basic ${Buffer.from(credentials).toString('base64')}`;
  }
  for (const [name, template] of Object.entries(connection.headers)) {
    // A secret read from a file often ends in a newline.
    headers[name.toLowerCase()] = resolveVariables(template, environment).trim();
    const values = variablesIn(template).flatMap((variable) => environment[variable.name] ?? []);
    attempt.hide(values.filter((value) => isCredential(name, value)));
  }
  for (const [name, value] of Object.entries(headers)) attempt.hide(secretsInHeader(name, value));
  return headers;
}

const templates = new WeakMap<HttpConnection, { environment: Environment; template: UrlTemplate }>();

function templateOf(connection: HttpConnection, environment: Environment): UrlTemplate {
  const known = templates.get(connection);
  if (known?.environment === environment) return known.template;
  const template = parseTemplate(connection.url, environment);
  templates.set(connection, { environment, template });
  return template;
}

/** Throws a UserError where a variable is missing or an argument does not fit its place. */
export function buildRequest(
  connection: HttpConnection,
  input: JsonObject,
  attempt: Attempt,
  environment: Environment,
): HttpRequest {
  const { method } = connection;
  const template = templateOf(connection, environment);
  attempt.hide(template.secrets);
  const restOf = (args: JsonObject): JsonObject =>
    Object.fromEntries(Object.entries(args).filter(([name]) => !template.names.includes(name)));
  const rest = restOf(markNumbers(input, attempt.args));
  // Some servers refuse any body on a DELETE, so an empty one is left out.
  const hasBody = method !== 'GET' && (method !== 'DELETE' || Object.keys(rest).length > 0);
  return {
    method,
    headers: {
      ...DEFAULT_HEADERS,
      ...(hasBody && { 'content-type': 'application/json' }),
      ...ownHeaders(connection, template.url, attempt, environment),
      'idempotency-key': attempt.idempotencyKey,
    },
    ...fillUrl(template, attempt.args, method === 'GET' ? rest : {}),
    body: hasBody ? bareNumbers(JSON.stringify(rest)) : undefined,
  };
}
