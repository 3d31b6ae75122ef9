import type { Bundle, Environment } from '@belay/contracts';
import { checkAgents } from './checks/agents.ts';
import { Catalog } from './checks/catalog.ts';
import { checkPolicies } from './checks/policies.ts';
import { checkSettings } from './checks/settings.ts';
import { checkToolCounts } from './checks/tool-count.ts';
import { checkTools } from './checks/tools.ts';
import { compile } from './compile.ts';
import { readCases, type Evals } from './evals/read-cases.ts';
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
  /** Takes what every MCP server and OpenAPI document offers now. Otherwise what the lock files hold stands. */
  readonly askServers?: boolean;
  /** Reaches no MCP server, even one that the lock file lacks. */
  readonly offline?: boolean;
  /** Reads and checks the cases in evals/ too. */
  readonly evals?: boolean;
  /** Checks the projections too, in a process of their own. They are no part of the bundle. */
  readonly projections?: HostOptions;
}

export interface LoadResult {
  /** Undefined if any problem is an error. */
  readonly bundle: Bundle | undefined;
  readonly problems: Problem[];
  /** Brings the lock files up to the bundle. Absent if they match it. Whoever publishes must call it. */
  readonly pin?: () => Promise<void>;
  /** A sentence for each OpenAPI document whose changes the bundle leaves out. */
  readonly notTakenIn?: readonly string[];
  /** Present with the bundle, if asked for. */
  readonly evals?: Evals | undefined;
}

/** Reads a definitions folder, imports its code tools, and reports every mistake in one pass. */
export async function loadFolder(dir: string, options: LoadOptions): Promise<LoadResult> {
  return (await loadWithout(new Set(), dir, options)).loaded;
}

/** Loads the folder as if it lacked these files of agents, tools and policies. */
export async function loadWithout(
  leftOut: ReadonlySet<string>,
  dir: string,
  options: LoadOptions,
): Promise<{ loaded: LoadResult; catalog?: Catalog }> {
  const report = new Report();
  const folder = await readFolder(dir, report, leftOut);
  if (!folder) return { loaded: { bundle: undefined, problems: report.problems() } };
  const catalog = new Catalog(folder, options.environment);
  return { loaded: await checkAndCompile(catalog, report, options), catalog };
}

async function checkAndCompile(
  catalog: Catalog,
  report: Report,
  { askServers = false, offline = false, evals: withEvals, projections }: LoadOptions,
): Promise<LoadResult> {
  const { folder } = catalog;
  const writeServers = await bringInServers(catalog, report, askServers, offline);
  const { write, notTakenIn } = await bringInOperations(catalog, report, askServers);
  checkSettings(catalog);
  checkTools(catalog);
  checkPolicies(catalog);
  await checkAgents(catalog);
  if (projections) await inspectProjections(folder.dir, report, projections);
  const bundle = report.failed ? undefined : compile(catalog);
  const evals = withEvals ? await readCases(folder, bundle, report) : undefined;
  if (!bundle || report.failed) return { bundle: undefined, problems: report.problems() };
  checkToolCounts(bundle, folder.agents);
  const writes = [writeServers, write].filter((it) => it !== undefined);
  const pin = async (): Promise<void> => {
    for (const it of writes) await it();
  };
  return { bundle, problems: report.problems(), pin: writes.length > 0 ? pin : undefined, notTakenIn, evals };
}
