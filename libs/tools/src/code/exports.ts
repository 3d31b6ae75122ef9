import { markedExports, TOOL_MARK, type ToolContext } from '@belay/contracts';
import type { z } from 'zod';

/** What an executor needs of the object that `defineTool` makes. */
export interface CodeTool {
  readonly name: string;
  readonly input: z.ZodType;
  execute(args: unknown, context: ToolContext): unknown;
}

/** The tools that a module exports, less any that has no function to call. */
export function toolsExportedBy(module: Readonly<Record<string, unknown>>): CodeTool[] {
  return markedExports(module, TOOL_MARK).filter(
    (tool): tool is typeof tool & CodeTool => typeof tool.execute === 'function',
  );
}
