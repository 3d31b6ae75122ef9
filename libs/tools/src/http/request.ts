import type { Environment, HttpConnection, JsonObject } from '@belay/contracts';
import type { Attempt } from '../attempt.ts';
import { markNumbers } from '../bare-numbers.ts';
import { ownHeaders } from './headers.ts';
import { placeByOperation } from './operation.ts';
import { placeByMethod, without } from './placed.ts';
import { fillUrl, parseTemplate, type UrlTemplate } from './url.ts';

export interface HttpRequest {
  readonly method: HttpConnection['method'];
  readonly origin: string;
  readonly path: string;
  readonly headers: Record<string, string>;
  readonly body: string | undefined;
}

export const DEFAULT_HEADERS = {
  accept: 'application/json, */*;q=0.8',
  'accept-encoding': 'gzip',
  'user-agent': 'belay',
};

const templates = new WeakMap<HttpConnection, { environment: Environment; template: UrlTemplate }>();

function templateOf(connection: HttpConnection, environment: Environment): UrlTemplate {
  const known = templates.get(connection);
  if (known?.environment === environment) return known.template;
  const template = parseTemplate(connection.url, environment, connection.operation?.path);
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
  const { method, operation } = connection;
  const template = templateOf(connection, environment);
  attempt.hide(template.secrets);
  const own = ownHeaders(connection.headers, template.url, attempt, environment);
  const marked = markNumbers(input, attempt.args);
  const { headers, query, body } = operation
    ? placeByOperation(operation, marked, own)
    : placeByMethod(connection, without(marked, template.names), own);
  return {
    method,
    headers: { ...DEFAULT_HEADERS, ...headers, 'idempotency-key': attempt.idempotencyKey },
    ...fillUrl(template, attempt.args, query),
    body,
  };
}
