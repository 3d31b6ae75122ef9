// From what a server lists to tools of the folder.
import { isJsonObject, shorten, suggest, type JsonObject, type McpServer } from '@belay/contracts';
import { checkSchema } from '@belay/policy';
import type { z } from 'zod';
import { checked } from '../compile/parts.ts';
import type { DataTool, WrittenTool } from '../folder.ts';
import { dottedName } from '../schemas/common.ts';
import type { mcpSchema } from '../schemas/tool.ts';
import type { ListedTool } from './lock-file.ts';

/** One server's tools, by their full names. */
export interface Offer {
  readonly tools: ReadonlyMap<string, WrittenTool>;
  /** Why each of the others cannot be used. */
  readonly leftOut: ReadonlyMap<string, string>;
}

export function isServerEntry(tool: WrittenTool): boolean {
  return tool.form === 'data' && (tool.draft.mcp !== undefined || tool.site.at('mcp').flawed);
}

export function settingsOf({ url, headers, command, args, env }: z.output<typeof mcpSchema>): McpServer {
  if (url !== undefined) return { url, headers: headers ?? {} };
  return { command: checked(command), args: args ?? [], env: env ?? {} };
}

export function offerOf(
  entry: DataTool,
  listed: readonly ListedTool[],
  others: ReadonlyMap<string, WrittenTool>,
): Offer {
  const { site } = entry;
  const { mcp, effects, ...shared } = checked(entry.parsed);
  const server = settingsOf(checked(mcp));
  const effectOf = new Map(Object.entries(effects ?? mcp?.effects ?? {}));
  const effectsSite = effects ? site.at('effects') : site.at('mcp', 'effects');
  const names = listed.map(({ name }) => name);
  for (const name of [...effectOf.keys()].filter((key) => !names.includes(key)))
    effectsSite.at(name).error(`The server has no tool named "${name}".`, suggest(name, names));

  const tools = new Map<string, WrittenTool>();
  const leftOut = new Map<string, string>();
  for (const tool of listed) {
    const name = `${shared.name}.${tool.name}`;
    const input = nameFlaw(name, tool.name, names, others) ?? usableInput(tool);
    if (typeof input === 'string') {
      leftOut.set(name, input);
      site
        .at('mcp')
        .warn(`The server's tool ${JSON.stringify(shorten(tool.name, 60))} is left out: ${input}`);
      continue;
    }
    tools.set(name, {
      form: 'mcp',
      site,
      draft: { name },
      parsed: { ...shared, name, description: tool.description || shared.description },
      effect: effectOf.get(tool.name) ?? 'write',
      input,
      connection: { kind: 'mcp', server, tool: tool.name },
    });
  }
  return { tools, leftOut };
}

function nameFlaw(
  fullName: string,
  name: string,
  names: readonly string[],
  others: ReadonlyMap<string, WrittenTool>,
): string | undefined {
  if (name === '' || !dottedName.safeParse(fullName).success)
    return "with the server's, its name must be at most 128 letters, digits, dots, - or _";
  if (names.indexOf(name) !== names.lastIndexOf(name)) return 'the server lists two tools of that name';
  const other = others.get(fullName);
  return other && `the tool at ${other.site.address} has its name`;
}

/** The schema, or why it is of no use. */
function usableInput({ inputSchema }: ListedTool): JsonObject | string {
  if (!isJsonObject(inputSchema) || (inputSchema.type ?? 'object') !== 'object')
    return 'its input schema does not describe an object';
  // Providers and MCP clients want the type stated.
  const input = { ...inputSchema, type: 'object' };
  const problem = checkSchema(input);
  return problem === undefined ? input : `its input schema is not usable: ${problem}`;
}
