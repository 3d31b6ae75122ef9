// When each call of a step may go to the guard.
import { named, type ToolGrant } from '@belay/contracts';
import { expressionsOf, mayRead } from './may-read.ts';
import { awaitsStaff, awaitsWorld, isOpen, type Call, type RunState } from './state.ts';

const readers = new WeakMap<ToolGrant, boolean>();

export function mayReadCalls(expressions: readonly string[]): boolean {
  return mayRead(expressions, 'run', 'calls') || mayRead(expressions, 'thread', 'calls');
}

function readsCalls(grant: ToolGrant | undefined): boolean {
  if (grant === undefined) return false;
  const reads = readers.get(grant) ?? mayReadCalls(expressionsOf(grant));
  readers.set(grant, reads);
  return reads;
}

/**
 * The calls that come after a write which has no result yet. A read counts if it has a fallback, which may write. A
 * write that waits in the background holds up nothing, and once it is approved it comes after any that is under way.
 */
export function behindAWrite({ calls, pinned }: RunState): readonly Call[] {
  const writes = (call: Call): boolean => {
    const counts = isOpen(call) && !(call.background && (awaitsStaff(call) || awaitsWorld(call)));
    const tool = counts ? named(pinned.definition.tools, call.tool) : undefined;
    return tool !== undefined && (tool.effect !== 'read' || tool.fallback !== undefined);
  };
  const first = calls.findIndex(writes);
  if (first === -1) return [];
  const isOvertaken =
    calls[first]?.background &&
    calls
      .slice(first + 1)
      .some((call) => writes(call) && call.phase.is !== 'checking' && call.phase.is !== 'reviewing');
  return calls.slice(isOvertaken ? first : first + 1);
}

/** The open calls, less those whose policy reads earlier calls and must wait to see how a write came out. */
export function callsInTurn(state: RunState): Call[] {
  const { grants } = state.pinned.definition;
  if (state.calls.length < 2) return state.calls.filter(isOpen);
  const behind = new Set(behindAWrite(state));
  const waits = (call: Call): boolean =>
    call.phase.is === 'checking' && behind.has(call) && readsCalls(named(grants, call.tool));
  return state.calls.filter((call) => isOpen(call) && !waits(call));
}
