// When a request that got no reply can no longer land. Until then, "it did not happen" proves nothing.
import { LEDGER, toolOf, type Call, type RunState } from './state.ts';
import { settlesWithinOf } from './timing.ts';

export interface Settling {
  readonly at: number;
  /** The whole wait, for a ledger to measure on a clock that cannot step. */
  readonly spanMs: number;
}

/** Undefined if no request of the call can still land. */
export function settlingOf({ pinned }: RunState, { attempts, settled }: Call): Settling | undefined {
  const attempt = attempts.slice(settled).findLast(({ fate }) => fate === 'running' || fate === 'unknown');
  if (attempt === undefined) return undefined;
  const tool = toolOf(pinned.definition, attempt.tool);
  if (tool.effect === 'read') return undefined;
  const at = attempt.claimant === LEDGER ? attempt.settlesAt : attempt.deadline + settlesWithinOf(tool);
  return at === undefined ? undefined : { at, spanMs: at - attempt.since };
}

/** When a call that waits for nothing else is due to settle. */
export function settleTime(state: RunState, call: Call): number {
  const waits = call.phase.is === 'reconciling' || call.phase.is === 'settling';
  return (waits ? settlingOf(state, call)?.at : undefined) ?? Infinity;
}

/** Until when any request of the run's last step may still land. */
export function lastSettlesAt(state: RunState): number | undefined {
  const times = state.calls.flatMap((call) => settlingOf(state, call)?.at ?? []);
  return times.length > 0 ? Math.max(...times) : undefined;
}
