import type { Bundle, Environment } from '@belay/contracts';
import { checkAgents } from './checks/agents.ts';
import { Catalog } from './checks/catalog.ts';
import { checkSettings } from './checks/settings.ts';
import { checkToolCounts } from './checks/tool-count.ts';
import { checkTools } from './checks/tools.ts';
import { compile } from './compile.ts';
import { bringInServers } from './mcp/servers.ts';
import { bringInOperations } from './openapi/entries.ts';
import type { Problem } from './problem.ts';
import type { HostOptions } from './projections/host-process.ts';
import { inspectProjections } from './projections/inspect.ts';
import { readFolder } from './read-folder.ts';
import { Report } from './report.ts';

export interface LoadOptions {
  /** For finding problems and for reaching MCP servers. No value from it enters the bundle. */
  readonly environment: Environment;
  /** Asks every MCP server for its tools. Otherwise only those are asked that the lock file lacks. */
  readonly askServers?: boolean;
  /** Checks the projections too, in a process of their own. They are no part of the bundle. */
  readonly projections?: HostOptions;
}

export interface LoadResult {
  /** Undefined if any problem is an error. */
  readonly bundle: Bundle | undefined;
  readonly problems: Problem[];
  /** Writes the bundle's MCP tools to the lock file. Absent if it has them. Whoever publishes must call it. */
  readonly pin?: () => Promise<void>;
}

/** Reads a definitions folder, imports its code tools, and reports every mistake in one pass. */
export async function loadFolder(
  dir: string,
  { environment, askServers = false, projections }: LoadOptions,
): Promise<LoadResult> {
  const report = new Report();
  const folder = await readFolder(dir, report);
  if (!folder) return { bundle: undefined, problems: report.problems() };
  const catalog = new Catalog(folder, environment);
  const pin = await bringInServers(catalog, report, askServers);
  await bringInOperations(catalog, report);
  checkSettings(catalog);
  checkTools(catalog);
  await checkAgents(catalog);
  if (projections) await inspectProjections(dir, report, projections);
  if (report.failed) return { bundle: undefined, problems: report.problems() };
  const bundle = compile(catalog);
  checkToolCounts(bundle, folder.agents);
  return { bundle, problems: report.problems(), pin };
}
