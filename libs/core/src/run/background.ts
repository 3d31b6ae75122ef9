// Calls that wait too long for a conversation to stand still. They stay in their run's stream, and may outlive its end.
import { LIMITS, type WaitingFor } from '@belay/contracts';
import type { CommandOf } from './commands.ts';
import { about, type Draft } from './draft.ts';
import { callsInTurn } from './judging-order.ts';
import {
  awaitsStaff,
  awaitsWorld,
  holdsStep,
  isOpen,
  isPending,
  owesResult,
  type Call,
  type RunState,
} from './state.ts';

/** What the call waits for, or null if it can move by itself. */
export function awaitedBy({ phase }: Call): WaitingFor | null {
  if (phase.is === 'delegated') return phase.waitingFor;
  return phase.is === 'reviewing' || phase.is === 'uncertain' ? 'approval' : null;
}

/** Once only long waits are left in a step, the model reads that those calls are pending, and goes on. */
export function leavePending(draft: Draft): void {
  const { state, definition } = draft;
  if (!definition.background || state.summary.thread === null || state.undo) return;
  const calls = callsInTurn(state).filter(holdsStep);
  // A hand-off is the turn's end, so the turn cannot end before it.
  const mayLeave = (call: Call): boolean =>
    (awaitsStaff(call) || awaitsWorld(call)) &&
    !definition.grants.some(({ name, ends }) => name === call.tool && ends);
  if (!calls.every(mayLeave) || calls.length > roomLeft(state)) return;
  for (const call of calls) {
    const waitingFor = awaitedBy(call) ?? 'approval';
    draft.emit({ type: 'call_pending', ...about(call), waitingFor, text: pendingText(call) });
  }
}

/** Without room a call holds its thread, as it would with no `thread.background`. */
function roomLeft({ origin, background, calls }: RunState): number {
  if ((origin.resultOf?.depth ?? 0) >= LIMITS.resultTurns) return 0;
  const earlier = background.earlier.filter(({ ended }) => ended === undefined);
  const own = calls.filter((call) => isPending(call) && isOpen(call));
  return LIMITS.pendingCalls - earlier.length - own.length;
}

/** The reason for a review is left out, since the model would pass the policy on to the user. */
function pendingText(call: Call): string {
  const { callId, phase } = call;
  const isInDoubt = phase.is === 'uncertain';
  const standing = isInDoubt
    ? 'It is unknown whether this call took effect, and a person is finding out.'
    : `This call is not done: it waits ${awaitedInWords(call)}.`;
  const undo = isInDoubt ? '' : ` If the user no longer wants it, call withdraw with the callId ${callId}.`;
  return `Pending. ${standing} Tell the user so, and do not make it again. Its result will come in a later message.${undo}`;
}

export function awaitedInWords({ phase }: Call): string {
  if (phase.is !== 'delegated' || phase.waitingFor === 'approval') return 'for a person to approve it';
  if (phase.wait === undefined) return phase.waitingFor === 'time' ? 'for a time to pass' : 'for an event';
  const { event, until } = phase.wait;
  return event === undefined ? `until ${until}` : `for the event ${event}, until ${until} at the latest`;
}

/** Says in the log when a run that has ended needs looking at, as `run_waiting` and `run_resumed` did before its end. */
export function showPending(draft: Draft, waitingFor: WaitingFor | null): void {
  if (waitingFor !== draft.state.background.waitingFor) draft.emit({ type: 'pending_waiting', waitingFor });
}

export function closePending(
  draft: Draft,
  call: Call,
  closing?: CommandOf<'record_result_turn'>['closing'],
): void {
  const isLast = draft.state.summary.pending?.length === 1;
  draft.emit({ type: 'pending_closed', ...about(call), ...closing, ...(isLast && { last: true }) });
}

/** The ledger has started the turn for the call's result, or never can. */
export function recordResultTurn(draft: Draft, { callId, closing }: CommandOf<'record_result_turn'>): void {
  const call = draft.state.calls.find((it) => it.callId === callId);
  if (call && owesResult(draft.state, call)) closePending(draft, call, closing);
}
