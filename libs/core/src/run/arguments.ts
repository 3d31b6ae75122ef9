import { named, type Definition, type JsonObject } from '@belay/contracts';
import type { Call } from './state.ts';

/** A fallback inherits the bound arguments of the tools before it. */
export function boundNames({ grants }: Definition, { tool, attempts }: Call): string[] {
  const tools = [tool, ...attempts.map((it) => it.tool)];
  return tools.flatMap((name) => Object.keys(named(grants, name)?.bind ?? {}));
}

/** `args` with the bound ones as they were last judged. */
export function withBound(definition: Definition, call: Call, args: JsonObject): JsonObject {
  const bound = boundNames(definition, call);
  const kept = Object.entries(call.judgedArgs).filter(([name]) => bound.includes(name));
  return kept.length === 0 ? args : { ...args, ...Object.fromEntries(kept) };
}

/** The judged arguments as they were before the tool's defaults and transforms. */
export function givenArgs(definition: Definition, call: Call): JsonObject {
  return call.parsed?.given ?? withBound(definition, call, call.args);
}
