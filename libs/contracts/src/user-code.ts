// What the SDK, the loader and the workers must agree on about users' code.
import type { Prompt } from './model.ts';

/** Registered symbols, so that what one copy of the package made is recognised by another. */
export const TOOL_MARK: unique symbol = Symbol.for('belay.tool');
export const TOOL_ERROR_MARK: unique symbol = Symbol.for('belay.ToolError');
export const PROJECTION_MARK: unique symbol = Symbol.for('belay.projection');

/** What a tool knows about the call that it serves. */
export interface ToolContext {
  readonly runId: string;
  readonly callId: string;
  /** From 1. */
  readonly attempt: number;
  /** The same on every attempt at one call. Hand it to whatever can deduplicate the effect. */
  readonly idempotencyKey: string;
  /** Fires at the tool's time-out, or when the run ends. */
  readonly signal: AbortSignal;
  /** Reads an environment variable, and has its value removed from whatever the tool returns or throws. */
  readonly secret: (name: string) => string;
}

/** A final answer, or text and calls as a model would propose them. */
export type StandInReply =
  | string
  | { readonly text?: string; readonly calls?: readonly { readonly tool: string; readonly args?: object }[] };

/** The default export of a `standIn` script, which answers in a model's place. */
export type StandIn = (prompt: Prompt) => StandInReply | Promise<StandInReply>;

/** What a module exports with `mark` on it: as its default, by name, or in an array. Each is listed once. */
export function markedExports(exports: unknown, mark: symbol): Readonly<Record<string, unknown>>[] {
  const isMarked = (value: unknown): value is Readonly<Record<string, unknown>> =>
    typeof value === 'object' && value !== null && Reflect.get(value, mark) === true;
  // CommonJS can make it the whole of its exports.
  if (isMarked(exports)) return [exports];
  return [...new Set(Object.values(exports ?? {}).flat())].filter(isMarked);
}
