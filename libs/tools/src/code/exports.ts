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

function isTool(value: unknown): value is CodeTool {
  return typeof value === 'object' && value !== null && Reflect.get(value, TOOL) === true;
}

/** The tools that a module exports: as its default, by name, or in an array. Each is listed once. */
export function toolsExportedBy(module: Readonly<Record<string, unknown>>): CodeTool[] {
  return [...new Set([module, ...Object.values(module)].flat().filter(isTool))];
}
