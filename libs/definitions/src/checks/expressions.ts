import type { JsonObject } from '@belay/contracts';
import { checkExpression, checkTemplate, validateAgainst, type Variable } from '@belay/policy';
import type { WrittenTool } from '../folder.ts';
import { suggest } from '../nearest.ts';
import type { Site } from '../report.ts';
import { argumentNames, requiredArguments } from './arguments.ts';
import type { Catalog } from './catalog.ts';

type Source = string | number | boolean | undefined;

/** A place where an expression stands. */
export interface Place {
  readonly variables: readonly Variable[];
  /** The tool whose arguments `args` holds. */
  readonly tool: WrittenTool | undefined;
  /** The fields of `lookup`, where all of them are known. */
  readonly lookups?: readonly string[];
}

export function checkCel(source: Source, site: Site, place: Place, expect?: 'bool'): void {
  if (source === undefined) return;
  const problem = checkExpression(String(source), place.variables, expect);
  if (problem === undefined) checkFields(String(source), site, place);
  else site.error(problem);
}

/** To CEL, `args` and `lookup` are open maps, so a misspelt field would show only as a denied call. */
function checkFields(source: string, site: Site, { tool, lookups }: Place): void {
  const code = source.replace(/"(?:[^"\\]|\\.)*"?|'(?:[^'\\]|\\.)*'?/g, '""');
  const args = tool && argumentNames(tool);
  for (const [, variable, field = ''] of code.matchAll(/(?<![\w.])(args|lookup)\.(\w+)\b(?!\s*\()/g)) {
    if (variable === 'lookup' && lookups && !lookups.includes(field)) {
      site.error(
        `There is no lookup named "${field}".`,
        suggest(field, lookups) ?? "Add it to this tool's lookup list.",
      );
    } else if (variable === 'args' && args && !args.includes(field)) {
      // Only a warning: a schema admits arguments that it does not list, unless it says otherwise.
      site.warn(
        `The input of ${tool.draft.name ?? 'the tool'} has no argument "${field}".`,
        suggest(field, args),
      );
    }
  }
}

/** A call that the definition makes, not the model: a lookup or a reconciler. */
export function checkReader(
  reader: { readonly tool?: string; readonly args?: JsonObject | null },
  site: Site,
  variables: readonly Variable[],
  catalog: Catalog,
): void {
  const args = reader.args ?? {};
  for (const { path, problem } of checkTemplate(args, variables)) site.at('args', ...path).error(problem);

  const tool = catalog.tool(reader.tool, site.at('tool'));
  if (!tool) return;
  if (!mayBeRead(tool)) {
    site
      .at('tool')
      .error(
        `Only a read tool may be used here, and the effect of ${reader.tool} is ${tool.draft.effect ?? 'write'}.`,
        `If it changes nothing, set "effect: read" at ${tool.site.address}.`,
      );
    return;
  }
  if (site.at('args').flawed || tool.site.at('input').flawed) return;
  const missing = requiredArguments(tool).filter((name) => !Object.hasOwn(args, name));
  if (missing.length > 0) {
    site
      .at('args')
      .error(`The tool ${reader.tool} requires ${missing.join(', ')}.`, 'Add what is missing to args.');
  } else if (tool.draft.input && !JSON.stringify(args).includes('{{')) {
    const problem = validateAgainst(tool.draft.input, args);
    if (problem !== undefined)
      site.at('args').error(`These do not fit the input of ${reader.tool}: ${problem}`);
  }
}

/** A tool whose `effect` is itself in error gets the benefit of the doubt. */
export function mayBeRead(tool: WrittenTool): boolean {
  return tool.draft.effect === 'read' || tool.site.at('effect').flawed;
}
