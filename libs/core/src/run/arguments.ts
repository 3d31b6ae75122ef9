import { named, type Definition, type JsonObject } from '@belay/contracts';
import type { Call } from './state.ts';

export function boundNames(definition: Definition, tool: string): string[] {
  return Object.keys(named(definition.grants, tool)?.bind ?? {});
}

/** `args` with the bound ones as they were last judged. */
export function withBound(definition: Definition, call: Call, args: JsonObject): JsonObject {
  const bound = boundNames(definition, call.tool);
  const kept = Object.entries(call.judgedArgs).filter(([name]) => bound.includes(name));
  return kept.length === 0 ? args : { ...args, ...Object.fromEntries(kept) };
}

/** The judged arguments as they were before the tool's defaults and transforms. */
export function givenArgs(definition: Definition, call: Call): JsonObject {
  return call.parsed?.given ?? withBound(definition, call, call.args);
}
