import {
  ANY_KEY,
  isJsonObject,
  suggest,
  type Json,
  type JsonObject,
  type ValueSource,
} from '@belay/contracts';
import type { GrantDraft, WrittenAgent, WrittenTool } from '../folder.ts';
import type { Site } from '../report.ts';
import { readSource } from '../value-sources.ts';
import { checkArgument, isIndirect } from './arguments.ts';
import type { Catalog } from './catalog.ts';
import type { Place } from './expressions.ts';
import { fallbacksOf } from './tools.ts';

export function checkGrounded(
  { grounded, ungrounded }: Pick<GrantDraft, 'grounded' | 'ungrounded'>,
  { tool, sources }: Pick<Place, 'tool' | 'sources'>,
  site: Site,
  catalog: Catalog,
): void {
  const entries = Object.entries(grounded ?? {});
  if (ungrounded && entries.length === 0 && !site.at('grounded').flawed)
    site.at('ungrounded').error('This says nothing without grounded.', 'Add grounded, or remove ungrounded.');
  for (const [arg, written] of entries) {
    const argSite = site.at('grounded', arg);
    if (tool) checkArgumentPath(arg, tool, argSite);
    for (const [index, text] of [written].flat().entries()) {
      if (text === undefined) continue;
      checkSource(text, sources, Array.isArray(written) ? argSite.at(index) : argSite, catalog);
    }
  }
}

/** A tool grounds only what a model's own call of it gave, in any run of the family. */
export function checkSourcesAreCalled(
  agent: WrittenAgent,
  entries: readonly { readonly draft: Pick<GrantDraft, 'grounded'>; readonly site: Site }[],
  listed: ReadonlySet<string>,
  catalog: Catalog,
): void {
  const own = [...listed].flatMap((name) => catalog.tools.get(name) ?? []);
  const tools = own.flatMap((tool) => [tool, ...fallbacksOf(tool, catalog)]);
  if (tools.some(({ child }) => child) || [...catalog.tools.values()].some(({ child }) => child === agent))
    return;
  const uncalled = (text = ''): string | undefined => {
    const source = readSource(text, (name) => catalog.tools.has(name));
    const isUncalled = source?.kind === 'tool' && !tools.some(({ draft }) => draft.name === source.name);
    return isUncalled ? source.name : undefined;
  };
  for (const { draft, site } of entries) {
    for (const [arg, written] of Object.entries(draft.grounded ?? {})) {
      const names = [written].flat().map(uncalled);
      if (names.length === 0 || names.includes(undefined) || site.at('grounded', arg).flawed) continue;
      const context = agent.draft.context?.find((it) => it?.tool !== undefined && names.includes(it.tool));
      site
        .at('grounded', arg)
        .warn(
          `${agent.draft.name} never calls ${[...new Set(names)].join(' or ')}, so no value of ${arg} is grounded.`,
          context
            ? `Write context.${context.name} for what it reads as context.`
            : 'Add the tool to its tools.',
        );
    }
  }
}

/** A misspelt path would match no value, and so let every value through. */
function checkArgumentPath(path: string, tool: WrittenTool, site: Site): void {
  const keys = path.split('.');
  const [first = ''] = keys;
  if (first === ANY_KEY || !checkArgument(first, tool, site)) return;
  let schema: Json | undefined = tool.input;
  for (const [index, key] of keys.entries()) {
    while (isJsonObject(schema) && schema.type === 'array') schema = schema.items;
    if (key === ANY_KEY || !isJsonObject(schema) || isIndirect(schema)) return;
    const fields: JsonObject = isJsonObject(schema.properties) ? schema.properties : {};
    const names = Object.keys(fields);
    const isLeaf = typeof schema.type === 'string' && schema.type !== 'object';
    if (index > 0 && (isLeaf || (names.length > 0 && !names.includes(key)))) {
      site.error(
        `The argument ${keys.slice(0, index).join('.')} of ${tool.draft.name} has no field "${key}".`,
        suggest(key, names) ?? 'A path names fields, and goes through a list without an index.',
      );
      return;
    }
    schema = fields[key];
  }
}

function checkSource(text: string, contexts: Place['sources'], site: Site, catalog: Catalog): void {
  const source = readSource(text, (name) => catalog.tools.has(name));
  if (source === undefined) return reportUnknownTool(text, site, catalog);
  const { kind, name } = source;
  if (kind === 'tool') return checkToolSource(source, site, catalog);
  if (kind === 'user' || (name !== undefined && (contexts?.includes(name) ?? true))) return;
  site.error(
    name === undefined ? 'This names no context source.' : `There is no context source named "${name}".`,
    suggest(name ?? '', contexts ?? []) ?? "Write context.<name>, with a name from the agent's context.",
  );
}

function reportUnknownTool(text: string, site: Site, catalog: Catalog): void {
  const [first = '', second] = text.split('.');
  const instead = 'A source is user, context.<name> or the name of a tool.';
  if (['input', 'args', 'lookup', 'memory', 'remember'].includes(first))
    site.error(
      `${first} is no source.`,
      first === 'input' ? `Write user${text.slice(first.length)}.` : instead,
    );
  else catalog.tool(second !== undefined && catalog.servers.has(first) ? `${first}.${second}` : first, site);
}

function checkToolSource({ name = '', path }: ValueSource, site: Site, catalog: Catalog): void {
  const tool = catalog.tools.get(name);
  const untrusted = tool?.parsed?.untrusted;
  const isUntrusted =
    untrusted === true ||
    (Array.isArray(untrusted) && untrusted.some((it) => `${path}.`.startsWith(`${it}.`)));
  if (tool?.child)
    site.error(
      `${name} gives a child's answer, which a model wrote, so it grounds nothing.`,
      'Name the tool that the child reads.',
    );
  else if (isUntrusted)
    site.error(`The tool ${name} marks this as untrusted, so it grounds nothing.`, 'Name another source.');
}
