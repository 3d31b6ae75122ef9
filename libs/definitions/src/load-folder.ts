import type { Bundle, Environment } from '@belay/contracts';
import { checkAgents } from './checks/agents.ts';
import { Catalog } from './checks/catalog.ts';
import { checkSettings } from './checks/settings.ts';
import { checkTools } from './checks/tools.ts';
import { readProjections } from './code/code-projections.ts';
import { compile } from './compile.ts';
import type { Problem } from './problem.ts';
import { readFolder } from './read-folder.ts';
import { Report } from './report.ts';

export interface LoadOptions {
  /** Decides only which problems are found. No value from it enters the bundle. */
  readonly environment: Environment;
}

export interface LoadResult {
  /** Undefined if any problem is an error. */
  readonly bundle: Bundle | undefined;
  readonly problems: Problem[];
}

/** Reads a definitions folder, imports its code tools, and reports every mistake in one pass. */
export async function loadFolder(dir: string, { environment }: LoadOptions): Promise<LoadResult> {
  const report = new Report();
  const folder = await readFolder(dir, report);
  if (folder) {
    const catalog = new Catalog(folder, environment);
    checkSettings(catalog);
    checkTools(catalog);
    await checkAgents(catalog);
    await readProjections(dir, report);
  }
  return { bundle: folder && !report.failed ? compile(folder) : undefined, problems: report.problems() };
}
