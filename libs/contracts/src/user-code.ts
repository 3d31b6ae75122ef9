// What the SDK, the loader and the workers must agree on about users' code.
import type { Prompt } from './model.ts';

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
