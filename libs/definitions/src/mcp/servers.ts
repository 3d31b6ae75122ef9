// Finds the tools of a folder's MCP servers: in the lock file, or by asking.
import { hashOf, messageOf, type McpServer } from '@belay/contracts';
import type { Catalog } from '../checks/catalog.ts';
import { checkMcp } from '../checks/mcp.ts';
import { CALL_TIMEOUT_MS } from '../compile/tool.ts';
import { LOCK_FILES } from '../files/layout.ts';
import type { DataTool } from '../folder.ts';
import { FOLDER_LIMITS } from '../limits.ts';
import { compareText, type Report } from '../report.ts';
import { describeChanges } from './changes.ts';
import { openLock, TAKE_IN, type ListedTool, type Lock, type Pin, type WriteLock } from './lock-file.ts';
import { entryKindOf, offeredBy, offerOf, settingsOf } from './offer.ts';

const LOCK_FILE = LOCK_FILES.mcp;

/** Adds the servers' tools to `catalog`. Gives the way to write the lock file, if that is out of date. */
export async function bringInServers(
  catalog: Catalog,
  report: Report,
  askAgain: boolean,
  offline: boolean,
): Promise<WriteLock | undefined> {
  const { dir, tools } = catalog.folder;
  const entries = tools.filter((tool): tool is DataTool => entryKindOf(tool) === 'mcp');
  if (entries.length === 0) return undefined;
  const lock = await openLock(dir, LOCK_FILE, report, askAgain);
  const tooMany = entries[FOLDER_LIMITS.servers];
  tooMany?.site.error(`A folder may name at most ${FOLDER_LIMITS.servers} MCP servers.`);
  for (const entry of entries) checkMcp(entry, catalog);

  const mayAsk = !tooMany && lock.isUsable;
  const found = await Promise.all(
    entries.map(async (entry) => (mayAsk ? pinOf(entry, lock, catalog, offline) : undefined)),
  );
  for (const [index, entry] of entries.entries()) {
    const listed = found[index]?.tools;
    catalog.addServer(entry, listed && offerOf(entry, offeredBy(entry, listed), catalog.tools));
  }

  return lock.update(found.filter((pin) => pin !== undefined));
}

async function pinOf(
  { parsed, site }: DataTool,
  lock: Lock,
  catalog: Catalog,
  offline: boolean,
): Promise<Pin | undefined> {
  if (!parsed?.mcp || site.flawed) return undefined;
  const { name, timeout = CALL_TIMEOUT_MS } = parsed;
  const server = settingsOf(parsed.mcp);
  const connection = hashOf(server);
  const before = lock.toolsOf(name, connection);
  if (before && !lock.renews) return { name, connection, tools: before };
  if (offline) {
    const problem = `${LOCK_FILE} lacks the tools of ${name}, and this command reaches no MCP server.`;
    site.at('mcp').error(problem, '`belay publish` or `belay run` writes them there.');
    return undefined;
  }
  try {
    const tools = await ask(server, timeout, catalog);
    const changes = before && describeChanges(before, tools);
    if (changes) site.at('mcp').warn(`The server's tools differ from ${LOCK_FILE}: ${changes}`, TAKE_IN);
    return { name, connection, tools };
  } catch (error) {
    const problem = `The MCP server ${name} did not list its tools: ${messageOf(error)}`;
    // A server that is down must not hold up a change of policy.
    if (before) site.at('mcp').warn(problem, `Those in ${LOCK_FILE} are used.`);
    else site.at('mcp').error(problem);
    return before && { name, connection, tools: before };
  }
}

async function ask(server: McpServer, timeoutMs: number, catalog: Catalog): Promise<ListedTool[]> {
  const { listTools } = await import('@belay/tools/mcp-catalogue');
  const { environment, folder } = catalog;
  const tools = await listTools(server, { environment, definitionsDir: folder.dir }, timeoutMs);
  // Pages may overlap, and their order means nothing.
  const distinct = new Map(tools.map((tool) => [hashOf(tool), tool]));
  return [...distinct.values()].toSorted((a, b) => compareText(a.name, b.name));
}
