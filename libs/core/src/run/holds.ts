// What a run's stream proves about the budget holds made for it.
import type { Hold } from '@belay/contracts';
import { decimalOf, type OpenHold } from '../budget.ts';
import { awaitingVerdict } from './checks.ts';
import { findCall, isOver, mayHaveActed, type Call, type RunState } from './state.ts';

export function callPurpose({ callId, round }: { callId: string; round: number }): string {
  return `call ${callId} ${round}`;
}

/** It names no planner, so one that takes over from another finds the same hold and does not wait behind it. */
export function modelPurpose({ step, round }: { step: number; round: number }): string {
  return `model ${step} ${round}`;
}

function isSameHold(a: Hold, b: Hold): boolean {
  return a.holdId === b.holdId && a.budget === b.budget && a.key === b.key && a.window === b.window;
}

/**
 * How much of a hold is spent for good, or undefined while the run may still use it. A state that is behind
 * the stream never frees more than the whole stream would.
 */
export function spentOf(state: RunState, hold: OpenHold, now: number): string | undefined {
  const [kind, id = '', round] = hold.purpose.split(' ');
  return kind === 'call'
    ? spentOnCall(state, hold, id, Number(round))
    : spentOnModel(state, hold, { step: Number(id), round: Number(round) }, now);
}

function spentOnCall(state: RunState, hold: Hold, callId: string, round: number): string | undefined {
  const call = findCall(state, callId);
  if (call === undefined || call.round < round) return isOver(state) ? '0' : undefined;
  if (!call.holds.some((it) => isSameHold(it, hold)))
    return awaitingVerdict(state, { callId, round }) ? undefined : '0';
  if (call.phase.is !== 'answered') return undefined;
  return hadEffect(call) ? hold.amount : '0';
}

/** Whether an answered call did act, or may have. */
export function hadEffect(call: Call): boolean {
  const succeeded = call.phase.is === 'answered' && call.phase.status === 'ok';
  return succeeded || mayHaveActed(call) || call.attempts.some(({ fate }) => fate === 'ok');
}

function spentOnModel(
  state: RunState,
  hold: Hold,
  { step, round }: { step: number; round: number },
  now: number,
): string | undefined {
  const claim = state.modelClaims.find((it) => isSameHold(it.hold, hold));
  if (claim === undefined)
    return isOver(state) || state.step >= step || state.modelRound > round ? '0' : undefined;
  if (claim.usd !== undefined) return decimalOf(claim.usd);
  return now > claim.deadline ? hold.amount : undefined;
}
