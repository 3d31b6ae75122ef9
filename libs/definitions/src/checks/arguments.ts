import { isJsonObject, suggest, type JsonObject } from '@belay/contracts';
import { checkArguments } from '@belay/policy';
import type { WrittenTool } from '../folder.ts';
import type { Site } from '../report.ts';

/** Keywords by which a schema can name arguments outside its own `properties`. */
const INDIRECT = ['$ref', 'allOf', 'anyOf', 'oneOf', 'if', 'patternProperties'];

export function isIndirect(schema: JsonObject): boolean {
  return INDIRECT.some((keyword) => keyword in schema);
}

export function requiredBy(schema: JsonObject | undefined): string[] {
  const required = schema?.required;
  return Array.isArray(required) ? required.filter((name) => typeof name === 'string') : [];
}

/** Undefined where the schema does not simply list them. */
export function argumentNames(tool: WrittenTool): string[] | undefined {
  const input = tool.input ?? {};
  if (tool.site.at('input').flawed || isIndirect(input)) return undefined;
  const listed = isJsonObject(input.properties) ? Object.keys(input.properties) : [];
  return [...new Set([...listed, ...requiredBy(input)])];
}

/** Reports an argument that the tool's input does not have, and says whether it may have it. */
export function checkArgument(name: string, tool: WrittenTool, site: Site): boolean {
  const names = argumentNames(tool);
  if (!names || names.includes(name)) return true;
  // A schema that lists no arguments admits any, and has none that this could be a misspelling of.
  const isOpen = names.length === 0 && tool.input?.additionalProperties !== false;
  site[isOpen ? 'warn' : 'error'](
    `The input of ${tool.draft.name ?? 'the tool'} has no argument "${name}".`,
    suggest(name, names) ?? "Add it under the tool's input.properties.",
  );
  return false;
}

/** A call passes to a fallback with its arguments. `bound` ones need no listing, unless the schema itself says so. */
export function checkInherited(
  tool: WrittenTool,
  fallback: WrittenTool,
  bound: readonly string[],
  site: Site,
): void {
  const listed = argumentNames(fallback);
  const { properties, additionalProperties, unevaluatedProperties } = fallback.input ?? {};
  const others = additionalProperties ?? unevaluatedProperties;
  const hasList = isJsonObject(properties) && Object.keys(properties).length > 0;
  if (listed === undefined || (others === undefined ? !hasList : others !== false)) return;
  const taken = others === false ? listed : [...listed, ...bound];
  const refused = (argumentNames(tool) ?? []).filter((name) => !taken.includes(name));
  if (refused.length === 0) return;
  site.warn(
    `The tool ${tool.draft.name} falls back to ${fallback.draft.name}, which does not take ${refused.join(', ')}, so such a call would be denied.`,
    `Add what is missing under the input.properties of ${fallback.draft.name}.`,
  );
}

/** Reports values that the definition gives and `schema` would refuse, as far as templates let that be known. */
export function checkFit(values: JsonObject, schema: JsonObject, site: Site, owner: string): void {
  if (site.flawed) return;
  const missing = requiredBy(schema).filter((name) => !Object.hasOwn(values, name));
  if (missing.length > 0) {
    site.error(`The ${owner} requires ${missing.join(', ')}.`, 'Add what is missing here.');
  } else if (!JSON.stringify(values).includes('{{')) {
    const problem = checkArguments(schema, values);
    if (problem !== undefined) site.error(`These do not fit the input of the ${owner}: ${problem}`);
  }
}
