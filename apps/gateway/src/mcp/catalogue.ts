// The tools that one key sees.
import {
  isJsonObject,
  mapSubschemas,
  MCP_BUILT_INS,
  withNumericBounds,
  type Json,
  type JsonObject,
  type ToolOffer,
} from '@belay/contracts';
import { initialRun, offersOf, toolOf } from '@belay/core';
import type { Tool } from '@modelcontextprotocol/server';
import { holds } from '../auth/access.ts';
import type { Exchange } from './calls.ts';

const GET_CALL: Tool = {
  name: MCP_BUILT_INS.getCall,
  description: 'Shows how an earlier call of yours stands now. Use it after an answer of "pending".',
  inputSchema: {
    type: 'object',
    required: ['runId'],
    properties: { runId: { type: 'string', description: 'The runId that the call answered with.' } },
  },
  annotations: { readOnlyHint: true },
};

const DESCRIBE: Tool = {
  name: MCP_BUILT_INS.describe,
  description:
    'Shows what you may do before you try: the authority, rules and remaining budget of each tool.',
  inputSchema: { type: 'object', properties: {} },
  annotations: { readOnlyHint: true },
};

/** What a model would be offered, less the tools whose scope the key lacks. */
export function actionsOf({ caller, pinned }: Exchange): ToolOffer[] {
  const offers = offersOf(initialRun('', pinned));
  return offers.filter(({ name }) =>
    holds(caller, toolOf(pinned.definition, name).scope, pinned.definition.name),
  );
}

export function catalogueOf(exchange: Exchange): Tool[] {
  const actions = actionsOf(exchange).map(({ name, description, input }) => ({
    name,
    description,
    inputSchema: asInputSchema(withoutHeaders(withNumericBounds(input))),
    annotations: { readOnlyHint: toolOf(exchange.pinned.definition, name).effect === 'read' },
  }));
  const mayDescribe = holds(exchange.caller, 'introspection:read', exchange.pinned.definition.name);
  return [...actions, GET_CALL, ...(mayDescribe ? [DESCRIBE] : [])];
}

/** Another server's schema may ask for arguments to be copied into headers, which mean nothing here. */
function withoutHeaders({ 'x-mcp-header': _header, ...schema }: JsonObject): JsonObject {
  return mapSubschemas(schema, withoutHeaders);
}

/** Clients refuse a whole catalogue for one schema that lacks `type`, or has `true` or `false` as a property. */
function asInputSchema(input: JsonObject): Tool['inputSchema'] {
  const { properties } = input;
  if (!isJsonObject(properties)) return { ...input, type: 'object' };
  const spelt = Object.entries(properties).map(([name, schema]): [string, Json] => [
    name,
    typeof schema === 'boolean' ? (schema ? {} : { not: {} }) : schema,
  ]);
  return { ...input, type: 'object', properties: Object.fromEntries(spelt) };
}
