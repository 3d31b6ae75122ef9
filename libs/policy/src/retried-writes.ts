import { hashOf, named, type JsonObject, type ToolSpec } from '@belay/contracts';
import { callsBeforeRetry, type RunState, type ThreadCall } from '@belay/core';
import { denied, type Finding } from './finding.ts';

/** A binding that gives each run, or each moment, a value of its own. */
const CHANGES_BY_ITSELF = /\brun\.id\b|\bnow\b/;

function stands({ status, madeByFallback }: ThreadCall): boolean {
  return status === 'ok' || (status === 'unknown' && madeByFallback === true);
}

/** A model may propose again what its history shows as done, and a new child run sees no history at all. */
export function repeatedByRetry(state: RunState, tool: ToolSpec, args: JsonObject): Finding | undefined {
  const earlier = tool.effect === 'read' ? [] : callsBeforeRetry(state);
  const made = earlier.filter((call) => call.tool === tool.name && stands(call));
  if (made.length === 0) return undefined;
  const bind = named(state.pinned.definition.grants, tool.name)?.bind ?? {};
  const essenceOf = (all: JsonObject): string =>
    hashOf(
      Object.fromEntries(Object.entries(all).filter(([name]) => !CHANGES_BY_ITSELF.test(bind[name] ?? ''))),
    );
  const essence = essenceOf(args);
  return made.some((call) => essenceOf(call.args) === essence)
    ? denied('the same call succeeded before this run was retried, and its effect stands')
    : undefined;
}
