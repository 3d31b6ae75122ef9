// Calls of `wait` tools. How one ends is decided in its run's stream, so a signal and the time-out cannot both win.
import { LIMITS, type Json, type OpenWait } from '@belay/contracts';
import { mayAnswer, type KeptSignal, type SignalsState } from '../signals.ts';
import type { CommandOf } from './commands.ts';
import { about, iso, type Draft } from './draft.ts';
import { resultFields } from './shown.ts';
import { toolOf, type Call, type RunState } from './state.ts';

export interface Wait {
  readonly call: Call;
  readonly since: number;
  readonly until: number;
  /** `key` is the expression. Absent where only time is waited for. */
  readonly signal: { readonly event: string; readonly key: string } | undefined;
  /** As the run recorded it, once it has. */
  readonly started: OpenWait | undefined;
}

/** Undefined unless the call has been claimed for a `wait` tool, and has no answer yet. */
export function waitOf({ calls, pinned }: RunState, callId: string): Wait | undefined {
  const call = calls.find((it) => it.callId === callId);
  const since = call?.attempts.at(-1)?.since;
  if (call?.phase.is !== 'delegated' || since === undefined) return undefined;
  const { connection } = toolOf(pinned.definition, call.tool);
  if (connection.kind !== 'wait') return undefined;
  return { call, since, until: since + connection.ms, signal: connection.signal, started: call.phase.wait };
}

/** The oldest signal that has not answered the run yet, or else one that came while this very call waited. */
export function signalFor(
  { summary, signalIds }: RunState,
  { call, since, until }: Wait,
  { signals, waiters }: SignalsState,
): { readonly signal: KeptSignal; readonly isOwed: boolean } | undefined {
  const owed = waiters.find(({ callId }) => callId === call.callId)?.owed;
  const unheard = signals.find(
    (it) =>
      since - it.at <= LIMITS.signalMs &&
      it.seq < (owed?.seq ?? Infinity) &&
      mayAnswer(it, { definition: summary.definition, until }) &&
      !signalIds.includes(it.id),
  );
  const signal = unheard ?? owed;
  return signal && { signal, isOwed: signal === owed };
}

export function followWait(draft: Draft, { callId, key, lookedAt, found }: CommandOf<'follow_wait'>): void {
  const wait = waitOf(draft.state, callId);
  // Another call of the run has taken that signal meanwhile.
  if (wait === undefined || (found && !found.isOwed && draft.state.signalIds.includes(found.id))) return;
  const { call, signal } = wait;
  const until = iso(wait.until);
  if (!wait.started)
    draft.emit({ type: 'wait_started', ...about(call), ...(signal && { event: signal.event, key }), until });
  if (found) {
    const { id, by, receivedAt, data } = found;
    draft.emit({ type: 'wait_ended', ...about(call), signal: { id, by, receivedAt } });
    answer(draft, call, { arrived: true, data });
  } else if (wait.until <= lookedAt) {
    draft.emit({ type: 'wait_ended', ...about(call) });
    answer(draft, call, signal ? { arrived: false } : { waitedUntil: until });
  }
}

function answer(draft: Draft, call: Call, result: Json): void {
  const fields = resultFields(toolOf(draft.definition, call.tool), { result });
  draft.emit({ type: 'tool_result', ...about(call), ok: true, ...fields, attempt: call.attempts.length });
}
