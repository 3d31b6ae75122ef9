import { isJsonObject, type JsonObject } from '@belay/contracts';
import type { WrittenTool } from '../folder.ts';
import { suggest } from '../nearest.ts';
import type { Site } from '../report.ts';

/** Keywords by which a schema can name arguments outside its own `properties`. */
const INDIRECT = ['$ref', 'allOf', 'anyOf', 'oneOf', 'if', 'patternProperties'];

export function isIndirect(schema: JsonObject): boolean {
  return INDIRECT.some((keyword) => keyword in schema);
}

export function requiredArguments({ draft }: WrittenTool): string[] {
  const required = draft.input?.required;
  return Array.isArray(required) ? required.filter((name) => typeof name === 'string') : [];
}

/** Undefined where the schema does not simply list them. */
export function argumentNames(tool: WrittenTool): string[] | undefined {
  const input = tool.draft.input ?? {};
  if (tool.site.at('input').flawed || isIndirect(input)) return undefined;
  const listed = isJsonObject(input.properties) ? Object.keys(input.properties) : [];
  return [...new Set([...listed, ...requiredArguments(tool)])];
}

/** Reports an argument that the tool's input does not have, and says whether it may have it. */
export function checkArgument(name: string, tool: WrittenTool, site: Site): boolean {
  const names = argumentNames(tool);
  if (!names || names.includes(name)) return true;
  site.error(
    `The input of ${tool.draft.name ?? 'the tool'} has no argument "${name}".`,
    suggest(name, names) ?? "Add it under the tool's input.properties.",
  );
  return false;
}
