// The paths that agents and tools name, for the watcher. It must learn them even from a folder that does not load, since
// the mistake may be that one of them is missing.
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { FOLDER_LIMITS } from '../limits.ts';
import { Report } from '../report.ts';
import { decodeText } from './decode-text.ts';
import { documentPaths, pathInside, workspaceSource } from './layout.ts';
import { parseData } from './parse-data.ts';

export interface AgentPaths {
  readonly contextFiles: readonly string[];
  readonly workspace: string | undefined;
}

const naming = z.object({
  context: z.array(z.object({ file: z.string() }).optional().catch(undefined)).catch([]),
  workspace: z.object({ from: z.string() }).optional().catch(undefined),
});

export function agentPathsIn(dir: string, file: string): AgentPaths {
  const { context = [], workspace } = naming.safeParse(valueOf(dir, file)).data ?? {};
  return {
    contextFiles: context.flatMap((source) => (source && pathInside(dir, source.file)) ?? []),
    workspace: workspace && workspaceSource(dir, workspace.from),
  };
}

const apiEntry = z.object({ openapi: z.object({ file: z.string() }) });

export function documentPathsIn(dir: string, file: string): string[] {
  return [valueOf(dir, file)].flat().flatMap((tool) => {
    const written = apiEntry.safeParse(tool).data?.openapi.file;
    return written === undefined ? [] : documentPaths(dir, file, written);
  });
}

function valueOf(dir: string, file: string): unknown {
  try {
    const stats = statSync(join(dir, file));
    if (!stats.isFile() || stats.size > FOLDER_LIMITS.fileBytes) return undefined;
    return parseData(file, decodeText(readFileSync(join(dir, file))), new Report())?.value;
  } catch {
    // The loader reports it.
    return undefined;
  }
}
