// An MCP server's entry, as far as it can be judged without the server.
import { isSecretVariable } from '@belay/contracts';
import { SCOPES } from '@belay/policy';
import type { DataTool } from '../folder.ts';
import type { Site } from '../report.ts';
import type { Catalog } from './catalog.ts';
import { checkSecret, checkUrl, checkVariables, fillVariables } from './connection.ts';
import { checkCel } from './expressions.ts';
import { checkOneOf, refuseFields } from './fields.ts';
import { checkHeaders } from './http.ts';

/** An unset variable is reported when the server is asked, as the reason why it could not be. */
const IN_USE = false;

export function checkMcp({ draft, site }: DataTool, catalog: Catalog): void {
  if (draft.name?.includes('.'))
    site.at('name').error("An MCP server's name cannot hold a dot, which parts it from its tools' names.");
  refuseFields(['input'], draft, site, 'An MCP server gives the input of each of its tools.');
  if (draft.effect !== 'write')
    refuseFields(
      ['effect'],
      draft,
      site,
      "Each of an MCP server's tools is a write, unless effects names it.",
    );
  refuseFields(
    ['fallback', 'reconcile'],
    draft,
    site,
    "One setting cannot fit all of an MCP server's tools.",
  );
  checkCel(draft.failedWhen, site.at('failedWhen'), { variables: SCOPES.failedWhen }, 'bool');
  checkCel(draft.ref, site.at('ref'), { variables: SCOPES.ref });
  if (!draft.mcp) return;
  if (draft.effects) refuseFields(['effects'], draft.mcp, site.at('mcp'), 'The entry already has effects.');
  checkOneOf('An MCP server', ['command', 'url'], draft.mcp, site.at('mcp'));
  if (draft.mcp.url === undefined) checkProgram(draft.mcp, site.at('mcp'), catalog);
  else checkEndpoint(draft.mcp, site.at('mcp'), catalog);
}

type Settings = NonNullable<DataTool['draft']['mcp']>;

function checkProgram(mcp: Settings, site: Site, catalog: Catalog): void {
  if (mcp.command !== undefined) refuseFields(['headers'], mcp, site, 'Headers go with url.');
  checkVariables(mcp.command, site.at('command'), catalog, IN_USE);
  for (const [index, word] of (mcp.args ?? []).entries())
    checkVariables(word, site.at('args', index), catalog, IN_USE);
  for (const [name, value] of Object.entries(mcp.env ?? {})) {
    checkVariables(value, site.at('env', name), catalog, IN_USE);
    if (isSecretVariable(name)) checkSecret(value, site.at('env', name));
  }
}

function checkEndpoint(mcp: Settings, site: Site, catalog: Catalog): void {
  if (mcp.command === undefined) refuseFields(['args', 'env'], mcp, site, 'This goes with command.');
  checkUrl(mcp.url, site.at('url'), catalog, IN_USE);
  if (!site.at('url').flawed && /[{}]/.test(fillVariables(mcp.url ?? '', 'x')))
    site.at('url').error("An MCP server's URL takes no arguments.", 'Write %7B and %7D for braces.');
  checkHeaders(mcp.headers, site.at('headers'), catalog, IN_USE);
}
