// The decisions of an undo run, and the one that asks for it when a run ends.
import { hashOf, LIMITS, named, shorten, type BodyOf, type WriteRef } from '@belay/contracts';
import { requesterOf } from '../ownership.ts';
import { doubt } from '../run/doubt.ts';
import type { Draft } from '../run/draft.ts';
import { end } from '../run/ending.ts';
import { succeeded } from '../run/holds.ts';
import { requestSequel } from '../run/sequels.ts';
import { allCalls, callIdOf, isLedgerTool, isOpen, type Call, type RunState } from '../run/state.ts';
import { awaitsMove, isFreeToMove } from '../run/tasks.ts';
import { nextMove } from '../run/next-move.ts';
import type { Stop, Wait } from './plan.ts';
import { standingIn, stillStanding, undoneIn } from './state.ts';
import { writingCalls } from './writes.ts';

export interface StepUndo {
  readonly type: 'step_undo';
  /** What `progressOf` gave for the run that this was worked out from. */
  readonly progress: number;
  readonly standing: WriteRef[];
  readonly next:
    | Stop
    | Wait
    | { readonly is: 'finish' }
    | { readonly is: 'record'; readonly event: BodyOf<'undo_delegated' | 'child_undone'> }
    | { readonly is: 'propose'; readonly call: Omit<BodyOf<'undo_proposed'>, 'type' | 'callId'> }
    | { readonly is: 'doubt'; readonly call: Omit<BodyOf<'undo_doubted'>, 'type' | 'callId'> };
}

export function progressOf({ undo }: RunState): number {
  return undo ? undo.steps.length + undo.delegated.length : 0;
}

export function awaitsUndoStep(state: RunState): boolean {
  const isFree = state.undo && isFreeToMove(state) && awaitsMove(state) && !state.calls.some(isOpen);
  return Boolean(isFree) && nextMove(state).is === 'undo';
}

export function stepUndo(draft: Draft, { progress, standing, next }: StepUndo): void {
  if (!awaitsUndoStep(draft.state) || progress !== progressOf(draft.state)) return;
  if (hashOf(standing) !== hashOf(standingIn(draft.state))) draft.emit({ type: 'undo_planned', standing });
  const callId = callIdOf(draft.state, draft.state.step + 1, 0);
  switch (next.is) {
    case 'record':
      return draft.emit(next.event);
    case 'propose':
      return draft.emit({ type: 'undo_proposed', callId, ...next.call });
    case 'doubt':
      draft.emit({ type: 'undo_doubted', callId, ...next.call });
      for (const call of draft.state.calls)
        doubt(
          draft,
          call,
          `The undo of run ${draft.state.summary.undoOf} must know, and will not make it again.`,
        );
      return;
    case 'wait': {
      const { waitingFor, reason } = next;
      if (hashOf([draft.state.undo?.awaits]) !== hashOf([{ waitingFor, reason }]))
        draft.emit({ type: 'undo_waiting', waitingFor, reason });
      return;
    }
    case 'stop': {
      const { status, fault, reason } = next;
      // The ending lists the writes that stand, but an erasure may have hidden them all.
      const unmet = stillStanding(draft.state).length > 0 ? [] : ['the undo was not finished'];
      return end(draft, { status, fault, outcome: shorten(reason, LIMITS.errorLength), unmet });
    }
    case 'finish':
      return end(draft, { status: 'completed', fault: null, outcome: finished(draft.state), unmet: [] });
  }
}

function finished(state: RunState): string {
  const tools = undoneIn(state).map(({ tool }) => tool);
  const done = tools.length > 0 ? `Undid ${tools.join(', ')}.` : 'There was nothing to undo.';
  const rest = standingIn(state).length > 0 ? ' What was skipped still stands.' : '';
  return `${shorten(done, LIMITS.errorLength)}${rest}`;
}

/** `undoOn`. The request shares its append with the run's end, so no crash can come between them. */
export function undoIfWanted(draft: Draft): void {
  const { state, definition } = draft;
  const { runId, status, retryOf } = state.summary;
  if (state.undo || !definition.undoOn?.some((ending) => ending === status)) return;
  const keptWrites = retryOf !== undefined && allCalls(state).some((call) => isKeptWrite(state, call));
  if (!keptWrites && writingCalls(state).length === 0) return;
  // A child's undo becomes its own child, so that the rest of a conversation which is under way sees it.
  const { parent } = state.origin;
  requestSequel(draft, {
    type: 'request_sequel',
    kind: 'undo',
    actor: requesterOf(state),
    parent: parent && { runId, callId: parent.callId, depth: parent.depth + 1 },
  });
}

/** A retry is refused while an effect is unknown, so what it inherits has succeeded or had no effect. */
function isKeptWrite(state: RunState, call: Call): boolean {
  const tool = named(state.pinned.definition.tools, call.tool);
  if (call.inherited === undefined || tool?.effect === 'read') return false;
  return call.inherited.children.length > 0 || (succeeded(call) && !(tool && isLedgerTool(tool)));
}
