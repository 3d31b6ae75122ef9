// When a request that got no reply can no longer land. Until then, "it did not happen" proves nothing.
import type { ToolSpec } from '@belay/contracts';
import { allCalls, isOpen, isOver, LEDGER, toolOf, type Attempt, type Call, type RunState } from './state.ts';
import { settlesWithinOf } from './timing.ts';

export interface Settling {
  readonly at: number;
  /** The whole wait, for a ledger to measure on a clock that cannot step. */
  readonly spanMs: number;
}

/** Undefined if no request of the call can still land. */
export function settlingOf(state: RunState, call: Call): Settling | undefined {
  const waits = call.attempts.slice(call.settled).flatMap((attempt) => {
    const tool = toolOf(state.pinned.definition, attempt.tool);
    if (tool.effect === 'read' || !mayLand(call, attempt, tool)) return [];
    const at = attempt.claimant === LEDGER ? attempt.settlesAt : attempt.deadline + settlesWithinOf(tool);
    return at === undefined ? [] : { at, spanMs: at - attempt.since };
  });
  // The last, not the latest: a clock may have stepped between two claims.
  return waits.at(-1);
}

function mayLand({ attempts, settled, phase, tool }: Call, attempt: Attempt, { effect }: ToolSpec): boolean {
  if (phase.is !== 'answered') return attempt.fate === 'running' || attempt.fate === 'unknown';
  // However a child run ended, its `settlesAt` says what it left on its way.
  if (attempt.claimant === LEDGER) return true;
  if (!isUnheard(attempt)) return false;
  if (phase.status !== 'ok' || attempt.tool !== tool) return true;
  if (effect === 'idempotent') return false;
  // If a person or a reconciler found the effect, one request has landed.
  return attempts.some(({ fate }) => fate === 'ok') || attempts.slice(settled).filter(isUnheard).length > 1;
}

/** A forced retry rules an attempt out, but does not stop its request. */
function isUnheard({ fate, finished }: Attempt): boolean {
  return fate !== 'ok' && fate !== 'failed' && !finished;
}

/** Whether a request could have landed with no executor listening for its reply. */
export function mayHaveLandedUnheard({ attempts, settled }: Call): boolean {
  return attempts.slice(settled).some(({ fate, unanswered }) => fate === 'unknown' && !unanswered);
}

/** When a call that waits for nothing else is due to settle. */
export function settleTime(state: RunState, call: Call): number {
  const { phase } = call;
  const waits =
    phase.is === 'answered'
      ? phase.delaysChecks && !isOver(state)
      : phase.is === 'reconciling' || phase.is === 'uncertain' || phase.is === 'settling';
  return (waits ? settlingOf(state, call)?.at : undefined) ?? Infinity;
}

/** The calls, of any step, with a request that may still land. A pending call holds up no check. */
export function unsettledCalls(state: RunState): { call: Call; at: number }[] {
  return allCalls(state).flatMap((call) => {
    const settling = call.background && isOpen(call) ? undefined : settlingOf(state, call);
    return settling ? { call, at: settling.at } : [];
  });
}

/** Until when any request of the run may still land. */
export function lastSettlesAt(state: RunState): number | undefined {
  const times = unsettledCalls(state).map(({ at }) => at);
  return times.length > 0 ? Math.max(...times) : undefined;
}
