import type { JsonObject } from '@belay/contracts';
import { checkSchema, SCOPES } from '@belay/policy';
import type { WrittenTool } from '../folder.ts';
import type { Site } from '../report.ts';
import { isIndirect } from './arguments.ts';
import type { Catalog } from './catalog.ts';
import { checkCel, checkReader } from './expressions.ts';
import { checkHttp } from './http.ts';

export function checkTools(catalog: Catalog): void {
  const { tools } = catalog.folder;
  // Every schema first, since the other checks rely only on those that passed.
  for (const { draft, site } of tools) if (draft.input) checkInput(draft.input, site.at('input'));
  for (const tool of tools) {
    const { draft, site } = tool;
    if (tool.form === 'data') checkHttp(tool, catalog);
    checkCel(draft.failedWhen, site.at('failedWhen'), { variables: SCOPES.failedWhen, tool }, 'bool');
    if (catalog.tool(draft.fallback, site.at('fallback'))) checkFallbackCycle(tool, catalog);
    if (draft.reconcile) {
      const place = { variables: SCOPES.reconcileHappened, tool };
      checkReader(draft.reconcile, site.at('reconcile'), SCOPES.reconcileArgs, catalog);
      checkCel(draft.reconcile.happened, site.at('reconcile', 'happened'), place, 'bool');
    }
  }
}

function checkInput(input: JsonObject, site: Site): void {
  if (site.flawed) return;
  const problem = checkSchema(input);
  // Arguments listed without `properties` make a valid schema, which accepts anything.
  const describesObject =
    input.type === undefined
      ? Object.keys(input).length === 0 || 'properties' in input || isIndirect(input)
      : input.type === 'object';
  if (problem !== undefined) {
    site.error(`This is not a usable JSON Schema: ${problem}`);
  } else if (!describesObject) {
    site.error(
      'The input must describe an object.',
      'Write "type: object", and list the arguments under "properties".',
    );
  }
}

/** The tools that a failing call passes to, in order. In a cycle, the last is one that was met before. */
export function fallbacksOf(tool: WrittenTool, catalog: Catalog): WrittenTool[] {
  const chain = new Set([tool]);
  for (const { draft } of chain) {
    const next = draft.fallback === undefined ? undefined : catalog.tools.get(draft.fallback);
    if (next && chain.has(next)) return [...chain, next].slice(1);
    if (next) chain.add(next);
  }
  return [...chain].slice(1);
}

function checkFallbackCycle(tool: WrittenTool, catalog: Catalog): void {
  const chain = fallbacksOf(tool, catalog);
  // Once for each cycle, not for each tool on it.
  if (chain.at(-1) !== tool || chain.some(({ site }) => site.at('fallback').flawed)) return;
  const route = [tool, ...chain].map(({ draft }) => draft.name).join(' -> ');
  tool.site.at('fallback').error(`Fallbacks go in a circle: ${route}.`, 'Remove one of them.');
}
