// One declaration per route, from which come its handler's types, its checks and its OpenAPI entry.
import type { Readable } from 'node:stream';
import { compiled, describeIssues, type Scope } from '@belay/contracts';
import { createParamDecorator, Delete, Get, HttpCode, Post, type ExecutionContext } from '@nestjs/common';
import { RouteConfig } from '@nestjs/platform-fastify';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { z } from 'zod';
import type { Access, Caller } from '../auth/access.ts';
import type { Guest } from '../auth/chat-sessions.ts';
import { Problem } from './problem.ts';

export interface Route {
  /** The OpenAPI operation id. */
  readonly name: string;
  readonly summary: string;
  readonly method: 'GET' | 'POST' | 'DELETE';
  /** With parameters as `{name}`. */
  readonly path: string;
  /** Other paths that answer in the same way. */
  readonly alias?: string | readonly string[];
  /** Not part of the API, so the OpenAPI document leaves it out. */
  readonly unlisted?: true;
  /** `session` takes a chat session's token, and no other route does. */
  readonly access: Access | 'session';
  /** A second scope that lets a caller in, for the less that its handler then allows. */
  readonly orAccess?: Scope;
  /** Reaches beyond any one definition, so a key that is tied to one is refused whatever its scopes. */
  readonly global?: true;
  /** `Host` and `Origin` are checked, before the key is. */
  readonly checksSite?: true;
  readonly query?: z.ZodObject;
  readonly headers?: z.ZodObject;
  readonly body?: z.ZodType;
  readonly bodyBytes?: number;
  /** A lower limit on part of the body, which is checked before it is parsed. */
  readonly innerLimit?: { readonly what: string; readonly bytes: number; measure(body: Buffer): number };
  /** What each status of success means. By default 200; the lowest applies unless the handler sets another. */
  readonly statuses?: Readonly<Record<number, string>>;
  /** The body of a success; with `raw`, what the handler's bytes hold. */
  readonly answer: z.ZodType;
  /** The media type, where the handler gives bytes instead of a value. */
  readonly raw?: string;
}

declare module 'fastify' {
  interface FastifyContextConfig {
    route?: Route;
  }
  interface FastifyRequest {
    caller: Caller | undefined;
    guest: Guest | undefined;
  }
  interface FastifyInstance {
    /** Every route that this server answers. */
    declaredRoutes: Set<Route>;
  }
}

type ParamsOf<Path> = Path extends `${string}{${infer Name}}${infer Rest}` ? Name | ParamsOf<Rest> : never;

/** A request that has passed its route's checks. */
export interface Call<R extends Route> {
  readonly caller: R['access'] extends 'public' | 'session' ? undefined : Caller;
  readonly guest: R['access'] extends 'session' ? Guest : undefined;
  readonly params: Readonly<Record<ParamsOf<R['path']>, string>>;
  readonly query: z.output<R['query']>;
  readonly headers: z.output<R['headers']>;
  readonly body: z.output<R['body']>;
  readonly reply: FastifyReply;
}

export type Answer<R extends Route> = Promise<
  R['raw'] extends string ? string | Readable | undefined : z.output<R['answer']>
>;

type HandlerDecorator<R extends Route> = <Handler extends (call: Call<R>) => Answer<R>>(
  controller: object,
  method: string,
  descriptor: TypedPropertyDescriptor<Handler>,
) => void;

const NEST_ROUTE = { GET: Get, POST: Post, DELETE: Delete } as const;
const NOTHING = z.strictObject({});

export const PATH_PARAMETER = /\{(\w+)\}/g;

export function route<const R extends Route>(declaration: R): R {
  return declaration;
}

export function pathsOf({ path, alias }: Route): string[] {
  return [path, alias ?? []].flat();
}

export function statusesOf({ statuses }: Route): [status: string, meaning: string][] {
  return Object.entries(statuses ?? { 200: 'OK' });
}

/** Makes a method the handler of a route. It compiles only if the method takes and gives what is declared. */
export function Serve<R extends Route>(declared: R): HandlerDecorator<R> {
  const paths = pathsOf(declared).map((path) => path.replace(PATH_PARAMETER, ':$1'));
  const ParsedCall = createParamDecorator((_data: unknown, context: ExecutionContext) =>
    readCall(declared, context.getArgByIndex<FastifyRequest>(0), context.getArgByIndex<FastifyReply>(1)),
  );
  return (controller, method, descriptor) => {
    ParsedCall()(controller, method, 0);
    NEST_ROUTE[declared.method](paths)(controller, method, descriptor);
    HttpCode(Number(statusesOf(declared)[0]?.[0]))(controller, method, descriptor);
    RouteConfig({ route: declared })(controller, method, descriptor);
  };
}

function readCall(
  declared: Route,
  request: FastifyRequest,
  reply: FastifyReply,
): Record<keyof Call<Route>, unknown> {
  const { access, query = NOTHING, headers, body, raw } = declared;
  if (raw !== undefined) void reply.type(raw);
  return {
    caller: request.caller,
    guest: request.guest,
    params: request.params,
    // Probes and browsers add parameters of their own to public URLs.
    query: access === 'public' ? undefined : parse('query', query, request.query),
    headers: headers && parse('header', headers, request.headers),
    body: body && parse('body', body, request.body),
    reply,
  };
}

/** Throws a 400, or a 413, that names this part of the request. */
export function parse<Value>(part: string, schema: z.ZodType<Value>, value: unknown): Value {
  const parsed = compiled(schema).safeParse(value);
  if (parsed.success) return parsed.data;
  if (value === undefined) throw new Problem(400, `The ${part} is empty, but must be a JSON object.`);
  const isTooLarge = parsed.error.issues.some((it) => it.code === 'custom' && it.params?.['tooLarge']);
  throw new Problem(isTooLarge ? 413 : 400, `The ${part} is invalid: ${describeIssues(parsed.error)}.`);
}
