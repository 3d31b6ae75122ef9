import { named, type Spend } from '@belay/contracts';
import type { Call, RunState } from '@belay/core';
import { withSpend } from './judge.ts';
import { unmadeFor } from './needs.ts';
import { scopeOf } from './scope.ts';

/** What a call that waits for review would spend, by the lookups that it has. The verdict of a review names no amounts. */
export function spendIfApproved(state: RunState, call: Call, now: number): Spend[] {
  const grant = named(state.pinned.definition.grants, call.tool);
  if (grant === undefined) return [];
  const lookup = Object.fromEntries(
    Object.entries(call.lookups).flatMap(([name, found]) => (found.ok ? [[name, found.result]] : [])),
  );
  const scope = { ...scopeOf(state, call, now), args: call.judgedArgs, lookup };
  return withSpend({ result: 'allowed', reason: '' }, grant, scope, unmadeFor(state, call)).spend ?? [];
}
