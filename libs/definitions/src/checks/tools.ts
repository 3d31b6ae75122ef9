import { isJsonObject } from '@belay/contracts';
import { SCOPES } from '@belay/policy';
import type { DataTool, WrittenTool } from '../folder.ts';
import { isWait } from '../implied.ts';
import { entryKindOf } from '../mcp/offer.ts';
import { TOOL_KINDS } from '../schemas/tool.ts';
import { checkAgentTool } from './agent-tool.ts';
import type { Catalog } from './catalog.ts';
import { checkCommand } from './command.ts';
import { checkCel, checkNamedRead } from './expressions.ts';
import { checkOneOf, refuseFields } from './fields.ts';
import { checkHttp } from './http.ts';
import { checkInputSchema } from './json-schema.ts';
import { checkNats } from './nats.ts';
import { checkUndo } from './undo.ts';
import { checkWait } from './wait.ts';

export function checkTools(catalog: Catalog): void {
  const { tools } = catalog.folder;
  // Every schema first, since the other checks rely only on those that passed.
  for (const { draft, site } of tools) checkInputSchema(draft.input, site.at('input'));
  for (const tool of tools) {
    const { draft, site } = tool;
    if (tool.form === 'data') checkConnection(tool, catalog);
    if (entryKindOf(tool)) continue;
    checkUndo(tool, catalog);
    checkCel(draft.ref, site.at('ref'), { variables: SCOPES.ref, tool });
    if (typeof draft.select !== 'object')
      checkCel(draft.select, site.at('select'), { variables: SCOPES.select, tool });
    else site.at('select').error('YAML reads this as a mapping, not as CEL.', 'Put double quotes around it.');
    if (isJsonObject(draft.untrusted))
      site
        .at('untrusted')
        .error('Only mcp and openapi take a mapping here.', 'Write true, or a list of paths.');
    if (tool.form !== 'data' || (tool.draft.agent === undefined && !isWait(tool)))
      checkRecovery(tool, catalog);
  }
}

function checkConnection(tool: DataTool, catalog: Catalog): void {
  const { draft, site } = tool;
  checkOneOf('A tool', TOOL_KINDS, draft, site);
  if (!entryKindOf(tool))
    refuseFields(['effects'], draft, site, 'Only an MCP server or an OpenAPI document has effects.');
  if (draft.http) checkHttp(tool, catalog);
  if (draft.nats) checkNats(tool, catalog);
  if (draft.wait) checkWait(tool);
  if (draft.command) checkCommand(tool, catalog);
  if (draft.agent !== undefined) checkAgentTool(tool, catalog);
}

function checkRecovery(tool: WrittenTool, catalog: Catalog): void {
  const { draft, site } = tool;
  checkCel(draft.failedWhen, site.at('failedWhen'), { variables: SCOPES.failedWhen, tool }, 'bool');
  const fallback = catalog.tool(draft.fallback, site.at('fallback'));
  if (isWait(fallback))
    site
      .at('fallback')
      .error(
        `The tool ${draft.fallback} waits, so it cannot stand in for another.`,
        'List it for the model to call.',
      );
  else if (fallback) checkFallbackCycle(tool, catalog);
  if (!draft.reconcile) return;
  const place = { variables: SCOPES.reconcileHappened, tool };
  checkNamedRead(draft.reconcile, site.at('reconcile'), { variables: SCOPES.reconcileArgs, tool }, catalog);
  checkCel(draft.reconcile.happened, site.at('reconcile', 'happened'), place, 'bool');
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
