import { hashOf, type Difference, type EventOf } from '@belay/contracts';
import { readFamily, writesOf, type RunState } from '@belay/core';
import { undoCallOf } from '@belay/policy';
import { walkRun, type History } from '../history.ts';

/** Makes an undo's call again, from the write that it names and that tool's `undo`. */
export async function checkUndoCall(
  history: History,
  { summary, pinned }: RunState,
  { seq, tool, args, undoes }: EventOf<'undo_proposed'>,
): Promise<Difference | undefined> {
  const undoOf = summary.undoOf ?? '';
  const family = await readFamily(undoOf, async (runId) => {
    let run: RunState | undefined;
    for await (const { after } of walkRun(history, runId)) run = after;
    return run;
  });
  const write = writesOf(undoOf, family).find(({ ref }) => ref.callId === undoes.callId);
  const derived = write ? undoCallOf(pinned.definition, write) : `Run ${undoOf} made no such write.`;
  const recorded = { tool, args };
  if (hashOf([derived]) === hashOf([recorded])) return undefined;
  const message = `The call that undoes ${undoes.tool} (${undoes.callId}) is not the one that the log leads to.`;
  return { seq, kind: 'undo', message, recorded, derived };
}
