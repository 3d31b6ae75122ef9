// What a tool's kind implies where its file is silent. The checks and the compiler must agree on this.
import { mapSubschemas, type JsonObject } from '@belay/contracts';
import { validateAgainst } from '@belay/policy';
import type { ReadTool, WrittenAgent, WrittenTool } from './folder.ts';

const DEFINITION_REF = /^#\/(\$defs|definitions)\//;

export function withImplied(tool: ReadTool, agents: readonly WrittenAgent[]): WrittenTool {
  const { agent, command, wait } = tool.form === 'data' ? tool.draft : {};
  const child = agent === undefined ? undefined : agents.find(({ draft }) => draft.name === agent);
  const onlyReads = child ? cannotWrite(child) : (wait ?? command?.readOnly);
  return {
    ...tool,
    child,
    effect: tool.draft.effect ?? (onlyReads ? 'read' : 'write'),
    input: agent === undefined ? (tool.draft.input ?? undefined) : childCallSchema(child?.draft.input ?? {}),
  };
}

export function isWait(tool: WrittenTool | undefined): boolean {
  return tool?.form === 'data' && tool.draft.wait !== undefined;
}

export function cannotWrite({ draft }: WrittenAgent): boolean {
  return draft.autonomy === 'observe' || draft.driver === 'one_shot';
}

/** The arguments of an agent tool whose child takes `childInput`. */
function childCallSchema(childInput: JsonObject): JsonObject {
  const { $schema, ...schema } = childInput;
  // With an `$id`, a schema stays the base of its own references wherever it stands.
  const keepsBase = hasOwnBase(schema);
  const { $defs, definitions, ...moved } = keepsBase ? {} : withMovedRefs(schema);
  return {
    ...($schema !== undefined && { $schema }),
    type: 'object',
    required: validateAgainst(childInput, {}) === undefined ? ['intent'] : ['intent', 'input'],
    properties: {
      intent: {
        type: 'string',
        minLength: 1,
        description: 'What the agent is to do. It does not see this conversation.',
      },
      input: { type: 'object', ...(keepsBase ? schema : moved) },
    },
    additionalProperties: false,
    // At the root, which is the only place where some providers look for them.
    ...($defs !== undefined && { $defs }),
    ...(definitions !== undefined && { definitions }),
  };
}

function hasOwnBase({ $id }: JsonObject): boolean {
  return typeof $id === 'string' && /^[^#]/.test($id);
}

/** Points references to a schema's own parts at where those will stand, under `properties.input`. */
function withMovedRefs(schema: JsonObject): JsonObject {
  if (hasOwnBase(schema)) return schema;
  const copy = mapSubschemas(schema, withMovedRefs);
  const { $ref } = copy;
  if (typeof $ref !== 'string' || !/^#(\/|$)/.test($ref) || DEFINITION_REF.test($ref)) return copy;
  return { ...copy, $ref: `#/properties/input${$ref.slice(1).replace(/^\/$/, '')}` };
}
