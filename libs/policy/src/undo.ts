import { messageOf, named, type Definition, type NamedRead } from '@belay/contracts';
import { describeWrite, isPartial, type Write } from '@belay/core';
import { Unreadable } from './expression/values.ts';
import { readerArgs } from './scope.ts';

/**
 * The call that undoes a write, or the sentence that says why there is none. `definition` is the undo run's, so an `undo`
 * that was added or mended since the write counts. The writer's own version speaks only for a tool that has gone.
 */
export function undoCallOf(definition: Definition, { ref, run, call, result }: Write): NamedRead | string {
  const { undo } = named(definition.tools, ref.tool) ?? named(run.pinned.definition.tools, ref.tool) ?? {};
  if (undo === undefined) return `${describeWrite(ref)} cannot be undone, since its tool has no undo.`;
  const readable = isPartial(result)
    ? new Unreadable('the result is too large for an expression to read')
    : result;
  try {
    return { tool: undo.tool, args: readerArgs(undo, { args: call.judgedArgs, result: readable }) };
  } catch (error) {
    return `${describeWrite(ref)} cannot be undone, since the args of its undo have no value: ${messageOf(error)}.`;
  }
}
