import type { z } from 'zod';
import { TOOL_ERROR_MARK, TOOL_MARK, type ToolContext } from '@belay/contracts';

export type { ToolContext };

export interface ToolSettings<Input extends z.ZodObject> {
  /** 1 to 128 letters, digits, `_`, `.` or `-`. */
  readonly name: string;
  /** Tells the model what the tool does and when to use it. */
  readonly description: string;
  readonly input: Input;
  /** Decides whether a call may be repeated when its effect is unknown. Default `write`, which never is. */
  readonly effect?: 'read' | 'idempotent' | 'write';
  /** What an MCP key must hold. Default `tools:<name>`. */
  readonly scope?: string;
  /** Such as `500ms` or `10m`. Default `30s`. */
  readonly timeout?: string;
  /** How long after its time-out the call may still take effect. Default `5m`. */
  readonly settlesWithin?: string;
  /** Default 3 attempts, the first included. Without it, a context source, lookup or check waits out an outage. */
  readonly retry?: { readonly attempts: number };
  /** Which executors take the tool. Default `default`. */
  readonly pool?: string;
  /** A CEL condition on `result` that marks a returned value as a failure. */
  readonly failedWhen?: string;
  /** CEL on `result` that names what the call made, so that a business outcome can find the run later. */
  readonly ref?: string;
  /** CEL on `result` for what the model reads. The log and rules keep the whole. */
  readonly select?: string;
  /** How much of a result the model may read. Default 10,000. */
  readonly maxTokens?: number;
  /** The paths in the result that outsiders wrote, such as `reviews.text`, or true for all of it. */
  readonly untrusted?: boolean | readonly string[];
  /** The tool to call with the same arguments when this one surely failed. */
  readonly fallback?: string;
  /** A read tool, and a CEL condition on its `result`, that tell whether an uncertain call had its effect. */
  readonly reconcile?: {
    readonly tool: string;
    readonly args?: Readonly<Record<string, unknown>>;
    readonly happened: string;
  };
  /** The call that undoes one of this tool. Strings in `args` may hold `{{ CEL }}` over `args` and `result`. */
  readonly undo?: { readonly tool: string; readonly args?: Readonly<Record<string, unknown>> };
}

export type ToolFunction<Input extends z.ZodObject, Result> = (
  args: z.output<Input>,
  context: ToolContext,
) => Result | Promise<Result>;

/** `run` is another name for `execute`. */
export type ToolOptions<Input extends z.ZodObject, Result> = ToolSettings<Input> &
  (
    | { readonly execute: ToolFunction<Input, Result>; readonly run?: never }
    | { readonly run: ToolFunction<Input, Result>; readonly execute?: never }
  );

export interface Tool<Input extends z.ZodObject = z.ZodObject, Result = unknown> extends ToolSettings<Input> {
  execute(args: z.output<Input>, context: ToolContext): Result | Promise<Result>;
}

/**
 * Makes a tool of a function. Export it from a file in the `tools` folder.
 * The settings are checked when the folder loads, so that every mistake is reported at once.
 */
export function defineTool<Input extends z.ZodObject, Result>(
  options: ToolOptions<Input, Result>,
): Tool<Input, Result> {
  const { run: _run, ...settings } = options;
  const execute = options.execute === undefined ? options.run : options.execute;
  return Object.assign({ ...settings, execute }, { [TOOL_MARK]: true });
}

/**
 * Throw this to say that the call surely had no effect. After any other error, Belay must assume that a tool
 * that is not `read` may have acted.
 */
export class ToolError extends Error {
  override readonly name: string = 'ToolError';
  /** Whether another attempt might succeed. */
  readonly transient: boolean;

  constructor(message: string, options: { readonly transient?: boolean; readonly cause?: unknown } = {}) {
    super(message, options);
    this.transient = options.transient ?? false;
    Object.defineProperty(this, TOOL_ERROR_MARK, { value: true });
  }
}
