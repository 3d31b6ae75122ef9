// Answers in the form of MCP results.
import { isJsonObject, type Json, type McpAnswer } from '@belay/contracts';
import { isSpecType, type CallToolResult, type ContentBlock } from '@modelcontextprotocol/server';

export function structured(value: Record<string, unknown>): CallToolResult {
  return { content: [asTextBlock(value)], structuredContent: value };
}

export function resultOf(answer: McpAnswer): CallToolResult {
  if (answer.status === 'pending') return structured(answer);
  if (answer.status !== 'executed') return { ...structured(answer), isError: true };
  const { content, rest } = takeContent(answer.result);
  // The text leaves out what follows it, or a model would read every image again as base64.
  return { content: [asTextBlock({ ...answer, result: rest }), ...content], structuredContent: answer };
}

/** Splits off a result that is MCP content already: a list of blocks, alone or as `content`. */
function takeContent(result: Json): { content: ContentBlock[]; rest: Json | undefined } {
  const { content: list, ...others } = isJsonObject(result) ? result : { content: result };
  const blocks: unknown[] = Array.isArray(list) ? list : [];
  if (blocks.length === 0 || !blocks.every(isContent)) return { content: [], rest: result };
  return { content: blocks, rest: Object.keys(others).length > 0 ? others : undefined };
}

/** Not a link, which this server could not resolve, and which older clients do not know. */
function isContent(block: unknown): block is ContentBlock {
  return isSpecType.ContentBlock(block) && block.type !== 'resource_link';
}

function asTextBlock(value: object): ContentBlock {
  return { type: 'text', text: JSON.stringify(value) };
}
