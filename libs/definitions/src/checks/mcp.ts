// An MCP server's entry, as far as it can be judged without the server.
import { isSecretVariable } from '@belay/contracts';
import type { DataTool } from '../folder.ts';
import type { Site } from '../report.ts';
import { checkAuth } from './auth.ts';
import type { Catalog } from './catalog.ts';
import { checkFixedUrl, checkSecret, checkVariables } from './connection.ts';
import { checkEntry } from './entry.ts';
import { checkOneOf, refuseFields } from './fields.ts';
import { checkHeaders } from './http.ts';

/** An unset variable is reported when the server is asked, as the reason why it could not be. */
const IN_USE = false;

export function checkMcp(entry: DataTool, catalog: Catalog): void {
  const { draft, site } = entry;
  checkEntry(entry, 'mcp');
  if (!draft.mcp) return;
  checkOneOf('An MCP server', ['command', 'url'], draft.mcp, site.at('mcp'));
  if (draft.mcp.url === undefined) checkProgram(draft.mcp, site.at('mcp'), catalog);
  else checkEndpoint(draft.mcp, site.at('mcp'), catalog);
}

type Settings = NonNullable<DataTool['draft']['mcp']>;

function checkProgram(mcp: Settings, site: Site, catalog: Catalog): void {
  if (mcp.command !== undefined) {
    refuseFields(['headers'], mcp, site, 'Headers go with url.');
    refuseFields(['auth'], mcp, site, 'This goes with url.');
  }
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
  checkFixedUrl(mcp.url, "An MCP server's URL", site.at('url'), catalog, IN_USE);
  checkHeaders(mcp.headers, site.at('headers'), catalog, IN_USE);
  for (const [name] of Object.entries(mcp.headers ?? {}).filter(([, value]) => value?.includes('{{')))
    site.at('headers', name).error("All calls share an MCP server's headers, so they cannot hold {{ CEL }}.");
  checkAuth(mcp, site, catalog, IN_USE);
}
