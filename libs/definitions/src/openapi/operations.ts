// Each operation of a document as an HTTP tool, or the reason why it cannot be one.
import {
  httpConnection,
  LIMITS,
  nestsDeeperThan,
  shorten,
  type HttpConnection,
  type Json,
  type JsonObject,
  type Parameter,
} from '@belay/contracts';
import type { ListedTool } from '../mcp/lock-file.ts';
import type { Offered } from '../mcp/offer.ts';
import { bodyOf } from './body.ts';
import { follow, listIn, mappingIn, textIn, UnusableError, type ApiDocument } from './document.ts';
import { parametersOf, type Context } from './parameters.ts';
import { Schemas } from './schemas.ts';

/** What the entry says for all its operations. */
export interface Settings extends Pick<HttpConnection, 'headers' | 'auth'> {
  readonly baseUrl?: string | undefined;
}

interface Written {
  readonly path: string;
  readonly method: string;
  readonly item: JsonObject;
  readonly operation: JsonObject;
}

const METHODS = /^(?:get|head|post|put|patch|delete|options|trace)$/;
const DESCRIPTION_LENGTH = 1024;

export function operationsOf(document: ApiDocument, settings: Settings): ListedTool[] {
  const query = new URLSearchParams(settings.baseUrl?.split('?')[1]);
  const preset = [
    ...Object.keys(settings.headers).map((name) => `header ${name}`),
    ...[...query.keys()].map((name) => `query ${name}`),
  ];
  const context = {
    document,
    schemas: new Schemas(document),
    preset: new Set(preset.map((it) => it.toLowerCase())),
  };
  const paths = Object.entries(mappingIn(document.root.paths)).filter(([path]) => !path.startsWith('x-'));
  return paths.flatMap(([path, value]) => {
    const item = orReason(() => follow(document, value));
    if (typeof item === 'string') return { name: path, description: '', inputSchema: null, request: item };
    return Object.keys(item)
      .filter((method) => METHODS.test(method))
      .map((method) => {
        const written = { path, method, item, operation: mappingIn(item[method]) };
        const tool = orReason(() => toolOf(written, settings, context));
        const named = { name: nameOf(written), description: descriptionOf(written) };
        return typeof tool === 'string'
          ? { ...named, inputSchema: null, request: tool }
          : { ...named, ...tool };
      });
  });
}

/** Joins what the document says of an operation with what the entry says for all. */
export function offeredAs(
  { name, description, inputSchema, request = 'the lock file has no request for it' }: ListedTool,
  { baseUrl, headers, auth }: Settings,
): Offered {
  if (typeof request === 'string') return { name, description, usable: request };
  const { method, operation, url = baseUrl ?? '' } = request;
  const connection = { kind: 'http', method, url, headers, auth, operation } as const;
  const effect = isRead(method) ? 'read' : 'write';
  return { name, description, usable: { input: mappingIn(inputSchema), effect, connection } };
}

function isRead(method: string): boolean {
  return method === 'GET' || method === 'HEAD';
}

function orReason<Result extends object>(make: () => Result): Result | string {
  try {
    return make();
  } catch (error) {
    if (error instanceof RangeError) return 'its schemas nest too deeply';
    if (error instanceof UnusableError) return error.message;
    throw error;
  }
}

function nameOf({ path, method, operation }: Written): string {
  const words = (textIn(operation.operationId) || `${method} ${path}`).split(/[^\w.-]+/);
  return words.filter((word) => word !== '').join('_');
}

function descriptionOf({ path, method, item, operation }: Written): string {
  const said = [operation.summary ?? item.summary, operation.description ?? item.description].map(textIn);
  const text = [...new Set(said)].join('\n').trim();
  return shorten(text || `${method.toUpperCase()} ${path}`, DESCRIPTION_LENGTH);
}

function toolOf(
  written: Written,
  { baseUrl }: Settings,
  context: Context,
): Pick<ListedTool, 'inputSchema' | 'request'> {
  const { item, operation } = written;
  const { document, schemas } = context;
  const { data: method } = httpConnection.shape.method.safeParse(written.method.toUpperCase());
  if (method === undefined)
    throw new UnusableError(`Belay sends no ${written.method.toUpperCase()} requests`);
  const requestBody = follow(document, operation.requestBody);
  if (isRead(method) && requestBody.required === true)
    throw new UnusableError(`it wants a body on a ${method}`);

  const found = parametersOf([...listIn(item.parameters), ...listIn(operation.parameters)], context);
  const parameters = found.map(({ parameter }) => parameter);
  const body = isRead(method)
    ? undefined
    : bodyOf(
        requestBody,
        parameters.map(({ argument }) => argument),
        schemas,
      );
  const args = [...found.map(({ argument }) => argument), ...(body?.args ?? [])];
  const required = args.filter((it) => it.required).map(({ name }) => name);
  const input = schemas.complete({
    type: 'object',
    properties: Object.fromEntries(args.map(({ name, schema }) => [name, schema])),
    ...(required.length > 0 && { required }),
    additionalProperties: body?.others ?? false,
  });
  if (nestsDeeperThan(input, LIMITS.nesting)) throw new RangeError();
  const [server] = [operation.servers, item.servers, document.root.servers].flatMap(listIn);
  const url = baseUrl === undefined ? serverOf(server) : undefined;
  const placing = { path: pathOf(written.path, parameters), parameters, body: body?.placing };
  return { inputSchema: input, request: { method, url, operation: placing } };
}

/** With each parameter's argument in its braces. */
function pathOf(path: string, parameters: readonly Parameter[]): string {
  const inPath = parameters.filter((it) => it.in === 'path');
  const unused = inPath.find(({ name }) => !path.includes(`{${name}}`));
  if (unused) throw new UnusableError(`its path has no place for the parameter ${unused.name}`);
  if (!/^\/(?:[^{}?#]|\{[^{}]+\})*$/.test(path))
    throw new UnusableError('its path must start with /, and hold no ?, # or lone brace');
  return path.replace(/\{([^{}]+)\}/g, (_slot, name: string) => {
    const parameter = inPath.find((it) => it.name === name);
    if (parameter) return `{${parameter.argument}}`;
    throw new UnusableError(`no parameter fills {${name}} in its path`);
  });
}

/** No brace is left in it, so a document can name neither a variable nor an argument there. */
function serverOf(server: Json | undefined): string {
  const { url, variables } = mappingIn(server);
  const filled = textIn(url).replace(/\{([^{}]+)\}/g, (slot, name: string) => {
    const { default: value } = mappingIn(mappingIn(variables)[name]);
    return value === undefined ? slot : textIn(value);
  });
  if (/^https?:\/\/[^{}]+$/i.test(filled) && URL.canParse(filled)) return filled;
  throw new UnusableError('the document gives no full address for it, so the entry needs a baseUrl');
}
