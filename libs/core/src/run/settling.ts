// When a request that got no reply can no longer land. Until then, "it did not happen" proves nothing.
import { allCalls, isOver, LEDGER, toolOf, type Attempt, type Call, type RunState } from './state.ts';
import { settlesWithinOf } from './timing.ts';

export interface Settling {
  readonly at: number;
  /** The whole wait, for a ledger to measure on a clock that cannot step. */
  readonly spanMs: number;
}

/** Undefined if no request of the call can still land. */
export function settlingOf(state: RunState, call: Call): Settling | undefined {
  const waits = unheardAttempts(state, call).flatMap((attempt) => {
    const tool = toolOf(state.pinned.definition, attempt.tool);
    const at = attempt.claimant === LEDGER ? attempt.settlesAt : attempt.deadline + settlesWithinOf(tool);
    return tool.effect === 'read' || at === undefined ? [] : { at, spanMs: at - attempt.since };
  });
  return waits.at(-1);
}

function unheardAttempts({ pinned }: RunState, { attempts, settled, phase, tool }: Call): Attempt[] {
  const recent = attempts.slice(settled);
  if (phase.is !== 'answered') return recent.filter(({ fate }) => fate === 'running' || fate === 'unknown');
  // A forced retry rules an attempt out, but does not stop its request.
  const unheard = recent.filter(({ fate, finished }) => fate !== 'ok' && fate !== 'failed' && !finished);
  if (phase.status !== 'ok' || unheard.length === 0) return unheard;
  if (toolOf(pinned.definition, tool).effect === 'idempotent')
    return unheard.filter((it) => it.tool !== tool);
  // If a person or a reconciler found the effect, one request has landed.
  return unheard.length === 1 && !attempts.some(({ fate }) => fate === 'ok') ? [] : unheard;
}

/** When a call that waits for nothing else is due to settle. */
export function settleTime(state: RunState, call: Call): number {
  const { phase } = call;
  const waits =
    phase.is === 'answered'
      ? phase.delaysChecks && !isOver(state)
      : phase.is === 'reconciling' || phase.is === 'settling';
  return (waits ? settlingOf(state, call)?.at : undefined) ?? Infinity;
}

/** The calls, of any step, with a request that may still land. */
export function unsettledCalls(state: RunState): { call: Call; at: number }[] {
  return allCalls(state).flatMap((call) => {
    const settling = settlingOf(state, call);
    return settling ? { call, at: settling.at } : [];
  });
}

/** Until when any request of the run may still land. */
export function lastSettlesAt(state: RunState): number | undefined {
  const times = unsettledCalls(state).map(({ at }) => at);
  return times.length > 0 ? Math.max(...times) : undefined;
}
