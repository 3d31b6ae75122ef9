import { duration, eventName, httpConnection, natsConnection, toolEffect, valuePath } from '@belay/contracts';
import { z } from 'zod';
import {
  callTimeout,
  celOf,
  DAY_MS,
  dottedName,
  expression,
  mapping,
  plainName,
  positiveDuration,
  retry,
} from './common.ts';

export const readerFields = {
  tool: z.string().describe('The name of a tool whose effect is read.'),
  args: mapping.nullish().describe('Its arguments. Text may hold {{ CEL }}.'),
};

const untrusted = [z.boolean(), z.array(valuePath)] as const;

/** What every kind of tool has. A code tool has no more, once its zod input is JSON Schema. */
export const commonToolSchema = z.strictObject({
  name: dottedName.describe('The name by which agents list the tool.'),
  description: z.string().optional().describe('Tells the model what the tool does and when to use it.'),
  scope: z
    .string()
    .regex(/^\S{1,256}$/, 'expected 1 to 256 characters without spaces')
    .optional()
    .describe('What an MCP key must hold. Default tools:<name>.'),
  effect: toolEffect
    .optional()
    .describe('Decides whether a call with an unknown effect may be repeated. Default write.'),
  input: mapping.nullish().describe('A JSON Schema for the arguments. Its defaults are filled in.'),
  timeout: callTimeout
    .optional()
    .describe('How long one attempt may take. Default 30s, or 24h for an agent.'),
  settlesWithin: duration
    .refine((ms) => ms <= DAY_MS, 'expected a duration of at most 24h')
    .optional()
    .describe('How long after its time-out a request may still land. Default 5m.'),
  retry,
  pool: plainName.default('default').describe('Which executors take the tool.'),
  failedWhen: expression
    .optional()
    .describe('A CEL condition that marks a result, or an MCP error, as a sure failure.'),
  ref: expression
    .optional()
    .describe('CEL that names what a call made, so that a business outcome finds the run.'),
  select: expression
    .optional()
    .describe('CEL for what the model reads of a result. The log and rules keep the whole.'),
  maxTokens: z.int().min(1).optional().describe('How much of a result the model may read. Default 10000.'),
  untrusted: z
    .union(untrusted)
    .optional()
    .describe('The paths in the result that outsiders wrote, or true for all of it.'),
  fallback: z.string().optional().describe('The tool to call when this one surely failed.'),
  reconcile: z
    .strictObject({
      ...readerFields,
      happened: expression.describe(
        "A CEL condition on the reader's result: true if the call had its effect.",
      ),
    })
    .optional()
    .describe('How to find out whether an uncertain call had its effect.'),
  undo: z
    .strictObject({
      tool: z.string().describe('The tool that takes back what this one did.'),
      args: mapping
        .nullish()
        .describe("Its arguments. Strings may hold {{ CEL }} over this call's args and result."),
    })
    .optional()
    .describe('The call that undoes one of this tool.'),
});

/** The fields that say how a tool is called. A tool in a data file has exactly one. */
export const TOOL_KINDS = ['http', 'command', 'mcp', 'agent', 'openapi', 'nats', 'wait'] as const;

const variables = z.record(
  z.string().regex(/^[A-Za-z_]\w*$/, 'expected letters, digits or _, and no digit first'),
  z.string(),
);

const effects = z
  .record(z.string(), toolEffect)
  .nullish()
  .describe(
    "The effects of a server's tools or a document's operations, by their own names. The others are writes, but for a GET.",
  );

const callHeaders = z
  .record(z.string(), z.string())
  .nullish()
  .describe('Values may hold ${VAR} and {{ CEL }}.');

const auth = z
  .strictObject({
    oauth2: z
      .strictObject({
        tokenUrl: z.string().describe('Where tokens are issued. It and the other fields may hold ${VAR}.'),
        clientId: z.string(),
        clientSecret: z.string(),
        scope: z.string().optional().describe('The scopes to ask for, parted by spaces.'),
        params: z
          .record(z.string(), z.string())
          .optional()
          .describe('More fields to send, such as audience.'),
        clientAuth: z
          .enum(['header', 'body'])
          .optional()
          .describe('Where the id and secret go. Default header.'),
      })
      .describe("OAuth's client credentials grant."),
  })
  .optional()
  .describe('How Belay gets a token for each request.');

export const mcpSchema = z.strictObject({
  command: z.string().min(1).optional().describe('A program that serves MCP on stdio. May hold ${VAR}.'),
  args: z.array(z.string()).nullish().describe("The program's arguments. They may hold ${VAR}."),
  env: variables.nullish().describe("The program's environment, besides PATH. Values may hold ${VAR}."),
  url: z.string().optional().describe('The address of a Streamable HTTP server. May hold ${VAR}.'),
  headers: z.record(z.string(), z.string()).nullish().describe('Values may hold ${VAR}.'),
  auth,
  effects,
});

export const toolSchema = commonToolSchema.extend({
  http: z
    .strictObject({
      method: httpConnection.shape.method
        .default('POST')
        .describe('GET sends arguments as the query, not the body.'),
      url: z.string().describe('The address to call. May hold ${VAR}, and {argument} in its path or query.'),
      headers: callHeaders,
      encoding: httpConnection.shape.encoding.describe(
        'How the body is written. Default: by content-type, else json.',
      ),
      auth,
    })
    .optional()
    .describe('The request that performs a call, such as { url: "https://example.com/orders" }.'),
  command: z
    .strictObject({
      argv: z.array(z.string()).min(1).describe('The program, then its arguments, which may hold {{ CEL }}.'),
      stdin: z.string().optional().describe("The program's standard input. May hold {{ CEL }}."),
      env: variables.nullish().describe('Its environment. Values may hold ${VAR} and {{ CEL }}.'),
      readOnly: z
        .boolean()
        .default(false)
        .describe('Whether it sees the workspace read-only. The effect then defaults to read.'),
    })
    .optional()
    .describe("A program to run in the run's workspace, with no shell."),
  mcp: mcpSchema.optional().describe('An MCP server, whose tools come in as <name>.<tool>.'),
  openapi: z
    .strictObject({
      file: z.string().min(1).describe('An OpenAPI 3.0 or 3.1 document in the definitions folder.'),
      baseUrl: z.string().optional().describe("Takes the place of the document's servers. May hold ${VAR}."),
      headers: callHeaders,
      auth,
      effects,
    })
    .optional()
    .describe('An API, whose operations come in as <name>.<operationId>.'),
  nats: z
    .strictObject({
      subject: z.string().describe('Where the request goes. May hold ${VAR}.'),
      format: natsConnection.shape.format
        .default('json')
        .describe('With nest, it calls a @MessagePattern handler.'),
      url: z.string().optional().describe('The NATS server. May hold ${VAR}. Default BELAY_NATS_URL.'),
      headers: callHeaders,
    })
    .optional()
    .describe('One request on NATS, whose reply is the result.'),
  wait: z
    .strictObject({
      event: eventName.optional().describe('The event whose signal answers the call.'),
      key: expression.optional().describe('CEL over args and input for the key that the signal must have.'),
      timeout: positiveDuration.optional().describe('How long to wait for the signal.'),
      for: positiveDuration.optional().describe('How long to wait, where no signal is waited for.'),
    })
    .optional()
    .describe('Waits for a signal, as { event, key, timeout }, or for time, as { for }.'),
  effects,
  select: z
    .union([...expression.in.options, z.record(z.string(), expression)])
    .transform((written) => (typeof written === 'object' ? written : celOf(written)))
    .optional()
    .describe(
      'CEL for what the model reads of a result. Beside mcp or openapi, it may map names of tools to CEL.',
    ),
  untrusted: z
    .union([...untrusted, z.record(z.string(), z.union(untrusted))])
    .optional()
    .describe(
      'The paths in the result that outsiders wrote, or true. Beside mcp or openapi, it may map names of tools to those.',
    ),
  agent: z.string().optional().describe('The name of an agent in this folder, to start as a child run.'),
});
