import { suggest, type Json, type JsonObject } from '@belay/contracts';
import { checkExpression, checkTemplate, type Variable } from '@belay/policy';
import type { WrittenTool } from '../folder.ts';
import { isWait } from '../implied.ts';
import type { Site } from '../report.ts';
import { celOf } from '../schemas/common.ts';
import { argumentNames, checkFit } from './arguments.ts';
import type { Catalog } from './catalog.ts';

type Source = string | number | boolean | undefined;

/** A place where an expression stands. */
export interface Place {
  readonly variables: readonly Variable[];
  /** The tool whose arguments `args` holds. */
  readonly tool?: WrittenTool;
  /** The fields of `lookup`, where all of them are known. */
  readonly lookups?: readonly string[];
  /** The fields of `context`, where all of them are known. */
  readonly sources?: readonly string[];
  /** The agent that has those sources, where the expression stands in another file. */
  readonly agent?: string;
}

export function checkCel(source: Source, site: Site, place: Place, expect?: 'bool'): void {
  if (source === undefined) return;
  const problem = checkExpression(celOf(source), place.variables, expect);
  if (problem === undefined) checkFields(String(source), site, place);
  else site.error(problem);
}

/** Checks each `{{ CEL }}` in the strings of `value`. */
export function checkText(value: Json | undefined, site: Site, place: Place): void {
  if (typeof value === 'object' && value !== null) {
    const children = Array.isArray(value) ? [...value.entries()] : Object.entries(value);
    for (const [key, child] of children) checkText(child, site.at(key), place);
  } else if (typeof value === 'string') {
    const problems = checkTemplate(value, place.variables);
    for (const { problem } of problems) site.error(problem);
    if (problems.length > 0) return;
    for (const [, source = ''] of value.matchAll(/\{\{(.*?)\}\}/gs)) checkFields(source, site, place);
  }
}

/** Prose may hold braces of its own, so a template that cannot work is only a warning. */
export function checkProse(text: string | undefined, site: Site, { variables }: Place): void {
  const [first] = checkTemplate(text ?? '', variables);
  if (first) site.warn(`A {{ }} here will stay as written: ${first.problem}`);
}

/** To CEL, `args`, `lookup` and `context` are open maps, so a misspelt field would show only in a run. */
function checkFields(source: string, site: Site, { tool, lookups, sources, agent }: Place): void {
  const code = source.replace(/"(?:[^"\\]|\\.)*"?|'(?:[^'\\]|\\.)*'?/g, '""');
  const args = tool && argumentNames(tool);
  for (const [, variable, field = ''] of code.matchAll(
    /(?<![\w.])(args|lookup|context)\.(\w+)\b(?!\s*\()/g,
  )) {
    if (variable === 'lookup' && lookups && !lookups.includes(field)) {
      site.error(
        `There is no lookup named "${field}".`,
        suggest(field, lookups) ?? "Add it to this tool's lookup list.",
      );
    } else if (variable === 'context' && sources && !sources.includes(field)) {
      site.error(
        `${agent ? `The agent ${agent} has` : 'There is'} no context source named "${field}".`,
        suggest(field, sources) ?? "Add it to the agent's context list.",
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

/** A call that the definition makes, not the model, such as a lookup. Gives the tool that it calls. */
export function checkNamedRead(
  reader: { readonly tool?: string; readonly args?: JsonObject | null },
  site: Site,
  place: Place,
  catalog: Catalog,
): WrittenTool | undefined {
  checkText(reader.args, site.at('args'), place);
  const tool = catalog.tool(reader.tool, site.at('tool'));
  if (!tool) return undefined;
  if (tool.form === 'data' && tool.draft.agent !== undefined) {
    site
      .at('tool')
      .error(`The tool ${reader.tool} starts an agent, which only the model may do.`, 'Use a read tool.');
  } else if (isWait(tool)) {
    site
      .at('tool')
      .error(
        `The tool ${reader.tool} waits, which only a call of the model may do.`,
        'Use another read tool.',
      );
  } else if (!mayBeRead(tool)) {
    const setting = tool.form === 'offered' ? `effects: { ${tool.ownName}: read }` : 'effect: read';
    site
      .at('tool')
      .error(
        `Only a read tool may be used here, and the effect of ${reader.tool} is ${tool.effect}.`,
        `If it changes nothing, set "${setting}" at ${tool.site.address}.`,
      );
  } else if (tool.input && !tool.site.at('input').flawed) {
    checkFit(reader.args ?? {}, tool.input, site.at('args'), `tool ${reader.tool}`);
  }
  return tool;
}

/** A tool with an error in what decides its effect gets the benefit of the doubt. */
export function mayBeRead({ effect, site }: WrittenTool): boolean {
  return (
    effect === 'read' ||
    [['effect'], ['effects'], ['command', 'readOnly']].some((path) => site.at(...path).flawed)
  );
}
