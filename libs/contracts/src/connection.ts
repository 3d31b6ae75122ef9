// How a pinned tool reaches another system. Secrets stay here as `${VAR}`, which only an executor resolves.
import { z } from 'zod';

export const FORM_MEDIA_TYPE: RegExp = /^application\/x-www-form-urlencoded\s*(?:;|$)/i;

const texts = z.record(z.string(), z.string());

/** OAuth's client credentials grant. Any of its strings may hold `${VAR}`. */
const auth = z.object({
  oauth2: z.object({
    tokenUrl: z.string(),
    clientId: z.string(),
    clientSecret: z.string(),
    scope: z.string().optional(),
    /** More fields of the token request, such as `audience`. */
    params: texts.optional(),
    /** Where the id and secret go. Absent, the header. */
    clientAuth: z.enum(['header', 'body']).optional(),
  }),
});
export type Auth = z.infer<typeof auth>;

/**
 * How a list or an object is written where there is only text:
 * - `repeat`: `a=1&a=2`, and an object as JSON.
 * - `spread`: the same, but each field of an object under its own name.
 * - `comma`, `space`, `pipe`: `a=1,2`.
 * - `brackets`: `a[0]=1&b[c]=2`.
 * - `json`: any value as JSON.
 */
const valueStyle = z.enum(['repeat', 'spread', 'comma', 'space', 'pipe', 'brackets', 'json']);
export type ValueStyle = z.infer<typeof valueStyle>;

const parameter = z.object({
  argument: z.string(),
  /** The API's own name for it. */
  name: z.string(),
  in: z.enum(['path', 'query', 'header', 'cookie']),
  style: valueStyle,
});
export type Parameter = z.infer<typeof parameter>;

/** Where an OpenAPI document puts each argument. */
const operation = z.object({
  /** Follows the connection's URL. It may hold `{argument}`, and never a variable. */
  path: z.string(),
  parameters: z.array(parameter),
  body: z
    .object({
      mediaType: z.string(),
      /** The argument that is the whole body. Absent, the body holds those that are no parameter. */
      argument: z.string().optional(),
      /** For the fields of a form. The others have `repeat`. */
      styles: z.record(z.string(), valueStyle).optional(),
    })
    .optional(),
});
export type Operation = z.infer<typeof operation>;

export const httpConnection = z.object({
  kind: z.literal('http'),
  method: z.enum(['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE']),
  url: z.string(),
  /** Values may also hold `{{ CEL }}` over `args`. */
  headers: texts,
  /** Absent, the `content-type` header decides. */
  encoding: z.enum(['json', 'form']).optional(),
  auth: auth.optional(),
  operation: operation.optional(),
});
export type HttpConnection = z.infer<typeof httpConnection>;

/** Any of its strings may hold `${VAR}`. */
const mcpServer = z.union([
  z.object({ command: z.string(), args: z.array(z.string()), env: texts }),
  z.object({ url: z.string(), headers: texts, auth: auth.optional() }),
]);
export type McpServer = z.infer<typeof mcpServer>;

/** `tool` is the server's own name for it. */
export const mcpConnection = z.object({ kind: z.literal('mcp'), server: mcpServer, tool: z.string() });
export type McpConnection = z.infer<typeof mcpConnection>;

export const natsConnection = z.object({
  kind: z.literal('nats'),
  subject: z.string(),
  format: z.enum(['json', 'nest']),
  /** Absent, the executor's own NATS. */
  url: z.string().optional(),
  /** Values may also hold `{{ CEL }}` over `args`. */
  headers: texts,
});
export type NatsConnection = z.infer<typeof natsConnection>;
