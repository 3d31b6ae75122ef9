// From what an MCP server or an OpenAPI document lists to tools of the folder.
import {
  isJsonObject,
  shorten,
  suggest,
  type JsonObject,
  type McpServer,
  type ToolEffect,
  type ToolSpec,
} from '@belay/contracts';
import { checkSchema } from '@belay/policy';
import type { z } from 'zod';
import { checked } from '../compile/parts.ts';
import type { DataTool, WrittenTool } from '../folder.ts';
import type { Site } from '../report.ts';
import { dottedName } from '../schemas/common.ts';
import type { mcpSchema } from '../schemas/tool.ts';
import type { ListedTool } from './lock-file.ts';

/** The kinds of entry that stand for many tools, with the words for them. */
export const ENTRY_WORDS = {
  mcp: { entry: 'an MCP server', source: 'server', item: 'tool' },
  openapi: { entry: 'an OpenAPI document', source: 'document', item: 'operation' },
} as const;
export type EntryKind = keyof typeof ENTRY_WORDS;

export interface Usable {
  readonly input: JsonObject;
  /** Unless the entry's `effects` says otherwise. */
  readonly effect: ToolEffect;
  readonly connection: ToolSpec['connection'];
}

export interface Offered {
  /** Without the entry's. */
  readonly name: string;
  readonly description: string;
  /** Or why it is of no use. */
  readonly usable: Usable | string;
}

/** One entry's tools, by their full names. */
export interface Offer {
  readonly kind: EntryKind;
  readonly tools: ReadonlyMap<string, WrittenTool>;
  /** Why each of the others cannot be used. */
  readonly leftOut: ReadonlyMap<string, string>;
}

/** Undefined for a tool that stands only for itself. */
export function entryKindOf(tool: WrittenTool): EntryKind | undefined {
  if (tool.form !== 'data') return undefined;
  return (['mcp', 'openapi'] as const).find((it) => tool.draft[it] !== undefined || tool.site.at(it).flawed);
}

export function settingsOf({
  url,
  headers,
  auth,
  command,
  args,
  env,
}: z.output<typeof mcpSchema>): McpServer {
  if (url !== undefined) return { url, headers: headers ?? {}, ...(auth && { auth }) };
  return { command: checked(command), args: args ?? [], env: env ?? {} };
}

export function offeredBy(entry: DataTool, listed: readonly ListedTool[]): Offered[] {
  const server = settingsOf(checked(entry.parsed?.mcp));
  return listed.map(({ name, description, inputSchema }) => {
    if (!isJsonObject(inputSchema) || (inputSchema.type ?? 'object') !== 'object')
      return { name, description, usable: 'its input schema does not describe an object' };
    // Providers and MCP clients want the type stated.
    const input = { ...inputSchema, type: 'object' };
    return {
      name,
      description,
      usable: { input, effect: 'write', connection: { kind: 'mcp', server, tool: name } },
    };
  });
}

export function offerOf(
  entry: DataTool,
  offered: readonly Offered[],
  others: ReadonlyMap<string, WrittenTool>,
): Offer {
  const { site } = entry;
  const kind = checked(entryKindOf(entry));
  const { source, item } = ENTRY_WORDS[kind];
  const { mcp, openapi, effects, select, untrusted, ...shared } = checked(entry.parsed);
  const names = offered.map(({ name }) => name);
  const byName = <Value>(settings: Record<string, Value>, where: Site): Map<string, Value> => {
    for (const name of Object.keys(settings).filter((key) => !names.includes(key)))
      where.at(name).error(`The ${source} has no ${item} named "${name}".`, suggest(name, names));
    return new Map(Object.entries(settings));
  };
  const effectOf = effects
    ? byName(effects, site.at('effects'))
    : byName((mcp ?? openapi)?.effects ?? {}, site.at(kind, 'effects'));
  const selectOf = byName(typeof select === 'object' ? select : {}, site.at('select'));
  const isByName = typeof untrusted === 'object' && !Array.isArray(untrusted);
  const untrustedOf = byName(isByName ? untrusted : {}, site.at('untrusted'));

  const tools = new Map<string, WrittenTool>();
  const leftOut = new Map<string, string>();
  for (const { name: ownName, description, usable: given } of offered) {
    const name = `${shared.name}.${ownName}`;
    const usable =
      typeof given === 'string'
        ? given
        : (nameFlaw(kind, name, ownName, names, others) ?? withSchemaChecked(given));
    if (typeof usable === 'string') {
      leftOut.set(name, usable);
      site
        .at(kind)
        .warn(`The ${source}'s ${item} ${JSON.stringify(shorten(ownName, 60))} is left out: ${usable}`);
      continue;
    }
    tools.set(name, {
      ...usable,
      form: 'offered',
      ownName,
      site,
      draft: { name },
      parsed: {
        ...shared,
        name,
        description: description || shared.description,
        select: typeof select === 'string' ? select : selectOf.get(ownName),
        untrusted: isByName ? untrustedOf.get(ownName) : untrusted,
      },
      effect: effectOf.get(ownName) ?? usable.effect,
    });
  }
  return { kind, tools, leftOut };
}

function nameFlaw(
  kind: EntryKind,
  fullName: string,
  name: string,
  names: readonly string[],
  others: ReadonlyMap<string, WrittenTool>,
): string | undefined {
  const { source, item } = ENTRY_WORDS[kind];
  if (name === '' || !dottedName.safeParse(fullName).success)
    return `with the ${source}'s, its name must be at most 128 letters, digits, dots, - or _`;
  if (names.indexOf(name) !== names.lastIndexOf(name)) return `the ${source} lists two ${item}s of that name`;
  const other = others.get(fullName);
  return other && `the tool at ${other.site.address} has its name`;
}

function withSchemaChecked(usable: Usable): Usable | string {
  const problem = checkSchema(usable.input);
  return problem === undefined ? usable : `its input schema is not usable: ${problem}`;
}
