import { markedExports } from '@belay/contracts';
import type { z } from 'zod';

// A registered symbol, since the tool may have been made by another copy of the package.
const TOOL = Symbol.for('belay.tool');

export interface ToolContext {
  readonly runId: string;
  readonly callId: string;
  readonly attempt: number;
  readonly idempotencyKey: string;
  readonly signal: AbortSignal;
  readonly secret: (name: string) => string;
}

/** What an executor needs of the object that `defineTool` makes. */
export interface CodeTool {
  readonly name: string;
  readonly input: z.ZodType;
  execute(args: unknown, context: ToolContext): unknown;
}

/** The tools that a module exports, less any that has no function to call. */
export function toolsExportedBy(module: Readonly<Record<string, unknown>>): CodeTool[] {
  return markedExports(module, TOOL).filter(
    (tool): tool is typeof tool & CodeTool => typeof tool.execute === 'function',
  );
}
