// One MCP server for each request, so that any gateway can answer any client at any time.
import {
  describeIssues,
  identifier,
  MCP_BUILT_INS,
  mcpCall,
  shorten,
  type Json,
  type Logger,
} from '@belay/contracts';
import type { LedgerClient } from '@belay/service';
import { toNodeHandler } from '@modelcontextprotocol/node';
import {
  createMcpHandler,
  INTERNAL_ERROR,
  INVALID_PARAMS,
  ProtocolError,
  Server,
  type CallToolRequestParams,
  type CallToolResult,
} from '@modelcontextprotocol/server';
import { z } from 'zod';
import { Problem } from '../http/problem.ts';
import type { Exchange, McpCalls } from './calls.ts';
import { catalogueOf } from './catalogue.ts';
import { describeSurface } from './describe.ts';
import { resultOf, structured } from './results.ts';

interface Services {
  readonly ledger: LedgerClient;
  readonly calls: McpCalls;
  readonly logger: Logger;
  readonly version: string;
}

const IDEMPOTENCY_KEY = 'belay/idempotencyKey';
const THREAD = 'belay/thread';
/** With a key's id before it, an idempotency key must fit an intent's id. */
const callMeta = z.object({
  [IDEMPOTENCY_KEY]: z.string().min(1).max(200).optional(),
  [THREAD]: identifier.optional(),
});

const HOW_TO_CALL =
  'Every call is checked against policy, and answers with a status: executed, pending, refused or failed. ' +
  `A pending call goes on by itself, so do not send it again: ${MCP_BUILT_INS.getCall} gives its outcome.`;

export async function serveExchange(exchange: Exchange, services: Services, body: Json): Promise<void> {
  const { response } = exchange;
  const onerror = (error: Error): void => services.logger.debug({}, `MCP: ${error.message}`);
  const handler = createMcpHandler(() => serverFor(exchange, services), { onerror });
  await toNodeHandler(handler, { onerror })(response.req, response, body);
}

function serverFor(exchange: Exchange, services: Services): Server {
  const instructions = `${exchange.pinned.definition.instructions}\n\n${HOW_TO_CALL}`.trim();
  const server = new Server(
    { name: 'belay', version: services.version },
    { capabilities: { tools: {} }, instructions },
  );
  server.setRequestHandler('tools/list', () => ({ tools: catalogueOf(exchange) }));
  server.setRequestHandler('tools/call', ({ params }) =>
    callTool(exchange, services, params).catch((error: unknown) => {
      throw asProtocolError(error, services.logger);
    }),
  );
  return server;
}

async function callTool(
  exchange: Exchange,
  { ledger, calls }: Services,
  { name, arguments: args = {}, _meta = {} }: CallToolRequestParams,
): Promise<CallToolResult> {
  if (!catalogueOf(exchange).some((tool) => tool.name === name))
    throw new ProtocolError(INVALID_PARAMS, `This key has no tool ${JSON.stringify(shorten(name, 128))}.`);
  if (name === MCP_BUILT_INS.describe) return structured(await describeSurface(exchange, ledger));
  if (name === MCP_BUILT_INS.getCall) return resultOf(await calls.read(exchange, args['runId']));
  const call = parsed(mcpCall, { tool: name, args });
  // Many clients can set a header, but not a call's `_meta`.
  const meta = parsed(callMeta, { [THREAD]: exchange.response.req.headers['belay-thread'], ..._meta });
  return resultOf(await calls.make(exchange, call, meta[IDEMPOTENCY_KEY], meta[THREAD]));
}

function parsed<Value>(schema: z.ZodType<Value>, value: unknown): Value {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  throw new ProtocolError(INVALID_PARAMS, `The call is invalid: ${describeIssues(result.error)}.`);
}

/** The SDK would send the message of any error to the client. */
function asProtocolError(error: unknown, logger: Logger): ProtocolError {
  if (error instanceof ProtocolError) return error;
  const problem = Problem.of(error);
  if (problem) return new ProtocolError(INTERNAL_ERROR, problem.message);
  logger.error({ err: error }, 'An MCP call failed.');
  return new ProtocolError(INTERNAL_ERROR, 'The gateway failed unexpectedly; its log has the cause.');
}
