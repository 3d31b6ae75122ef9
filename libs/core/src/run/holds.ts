// What a run's stream proves about the budget holds made for it.
import type { Hold, RecordOutcome } from '@belay/contracts';
import { decimalOf, type OpenHold } from '../budget.ts';
import { awaitingVerdict } from './checks.ts';
import {
  findCall,
  isOpen,
  isOver,
  mayHaveActed,
  pendingApprovalOf,
  runningRepeat,
  toolOf,
  type Call,
  type RunState,
} from './state.ts';

export function callPurpose({ callId, round }: { callId: string; round: number }): string {
  return `call ${callId} ${round}`;
}

export function latePurpose({ callId, attempt }: { callId: string; attempt: number }): string {
  return `late ${callId} ${attempt}`;
}

/**
 * The purpose does not name the planner. A planner that takes over then finds the same hold, and does not wait behind
 * it.
 */
export function modelPurpose({ step, round }: { step: number; round: number }): string {
  return `model ${step} ${round}`;
}

/** A hold of nothing, which settles for less than nothing if this step of an undo succeeds. */
export function returnPurpose({ undo }: RunState): string {
  return `undo ${undo?.steps.length}`;
}

export function isModelHold({ purpose }: OpenHold): boolean {
  return purpose.startsWith('model ');
}

/** `a` is as the run has it, and `b` as the budget has. */
function isSameHold(a: Hold, b: Hold): boolean {
  return (
    a.holdId === b.holdId &&
    a.budget === b.budget &&
    (a.hiddenKey ?? a.key) === b.key &&
    a.window === b.window
  );
}

/** How a hold ends, or undefined while that is open. Only a hold that its run has on record gives anything back. */
export function settlementOf(
  state: RunState,
  hold: OpenHold,
  now: number,
): { spent: string; returned?: string } | undefined {
  const [kind, index] = hold.purpose.split(' ');
  if (kind !== 'undo') {
    const spent = spentOf(state, hold, now);
    return spent === undefined ? undefined : { spent };
  }
  const step = state.undo?.steps[Number(index)];
  if (step === undefined) return isOver(state) ? { spent: '0' } : undefined;
  const returned = step.returns?.find((it) => isSameHold(it, hold))?.amount;
  if (returned === undefined) return { spent: '0' };
  const call = step.callId === undefined ? undefined : findCall(state, step.callId);
  if (call === undefined || succeeded(call)) return { spent: '0', returned };
  return isOpen(call) || pendingApprovalOf(call) !== undefined ? undefined : { spent: '0' };
}

/**
 * How much of a hold is spent for good, or undefined while the run may still use it. A state that is behind
 * the stream never frees more than the whole stream would.
 */
export function spentOf(state: RunState, hold: OpenHold, now: number): string | undefined {
  const [kind, id = '', round] = hold.purpose.split(' ');
  if (kind === 'late') return spentOnLateSuccess(state, hold, id, Number(round));
  return kind === 'call'
    ? spentOnCall(state, hold, { callId: id, round: Number(round) })
    : spentOnModel(state, hold, { step: Number(id), round: Number(round) }, now);
}

function spentOnCall(
  state: RunState,
  hold: Hold,
  { callId, round }: { callId: string; round: number },
): string | undefined {
  const call = findCall(state, callId);
  if (call === undefined || call.round < round) return isOver(state) ? '0' : undefined;
  if (!call.holds.some((it) => isSameHold(it, hold)))
    return awaitingVerdict(state, { callId, round }) ? undefined : '0';
  const { phase, attempts } = call;
  if (phase.is !== 'answered' || phase.approvalId !== undefined) return undefined;
  if (!isOver(state) && runningRepeat(state, call)) return undefined;
  const paidHere = attempts.filter(({ lateHolds }) => lateHolds === undefined);
  if (paidHere.length < attempts.length)
    return mayHaveSucceeded({ ...call, attempts: paidHere }) ? hold.amount : '0';
  return hadEffect(call) ? hold.amount : '0';
}

function spentOnLateSuccess(
  state: RunState,
  hold: Hold,
  callId: string,
  attempt: number,
): string | undefined {
  const found = findCall(state, callId)?.attempts[attempt - 1];
  if (found?.fate !== 'ok') return undefined;
  return found.lateHolds?.some((it) => isSameHold(it, hold)) ? hold.amount : '0';
}

/**
 * What must be charged anew for this outcome. An attempt that was ruled out gave up its holds, to the next attempt or
 * back to the budget, so its success is not paid for.
 */
export function unpaidHolds(
  state: RunState,
  { callId, attempt, claimant, outcome }: RecordOutcome,
): readonly Hold[] {
  const call = findCall(state, callId);
  const claimed = call?.attempts[attempt - 1];
  if (outcome.status !== 'ok' || !call || claimed?.claimant !== claimant || claimed.fate !== 'ruled_out')
    return [];
  const { effect } = toolOf(state.pinned.definition, claimed.tool);
  // All attempts at an idempotent tool are one effect, which may be paid for already.
  const paid =
    call.attempts.some(({ tool, fate }) => tool === claimed.tool && fate === 'ok') ||
    (call.tool === claimed.tool && (isOpen(call) || hadEffect(call)));
  return effect === 'write' || (effect === 'idempotent' && !paid) ? claimed.holds : [];
}

/** Whether the call is known to have acted, even if that was learnt after its answer. */
export function succeeded({ phase, lateResult }: Call): boolean {
  return (phase.is === 'answered' && phase.status === 'ok') || lateResult !== undefined;
}

/** Whether an answered call did act, or may have. */
export function hadEffect(call: Call): boolean {
  return (call.phase.is === 'answered' && call.phase.status === 'ok') || mayHaveSucceeded(call);
}

function mayHaveSucceeded(call: Call): boolean {
  return mayHaveActed(call) || call.attempts.some(({ fate }) => fate === 'ok');
}

function spentOnModel(
  state: RunState,
  hold: Hold,
  { step, round }: { step: number; round: number },
  now: number,
): string | undefined {
  const claim = state.billing.claims.find((it) => isSameHold(it.hold, hold));
  if (claim === undefined)
    return isOver(state) || state.step >= step || state.billing.round > round ? '0' : undefined;
  if (claim.usd !== undefined) return decimalOf(claim.usd);
  return now > claim.deadline ? hold.amount : undefined;
}
