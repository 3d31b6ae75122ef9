import type { BodyOf, Json } from '@belay/contracts';
import { stillStanding } from '../undo/state.ts';
import { askAboutEffect } from './asking.ts';
import { closePending } from './background.ts';
import { about, type Draft } from './draft.ts';
import {
  isOpen,
  isPending,
  LEDGER,
  mayHaveActed,
  pendingApprovalOf,
  toolOf,
  turnIsOver,
  type Call,
} from './state.ts';

export type Ending = Pick<BodyOf<'run_ended'>, 'status' | 'outcome' | 'unmet' | 'fault'> & {
  readonly output?: Json;
};

/**
 * Ends the run, or its pending calls if it has ended already. Those outlive only a run that got to its answer, since
 * otherwise the user may never have heard of them. A result that is in still gets its turn, unless the run is cancelled.
 */
export function end(draft: Draft, ending: Ending): void {
  const { status, outcome } = ending;
  const keepsPending = status === 'completed' || status === 'handed_off';
  const stopped = draft.state.calls.filter((call) => isOpen(call) && !(keepsPending && call.background));
  const unknown = stopCalls(draft, stopped, ending);
  const hadEnded = turnIsOver(draft.state);
  if (hadEnded && stopped.length > 0) draft.emit({ type: 'pending_stopped', reason: outcome });
  const dropped = status === 'cancelled' ? draft.state.calls : hadEnded ? [] : stopped;
  for (const call of dropped.filter(isPending)) closePending(draft, call);
  if (hadEnded) return;
  const pending = draft.state.calls.filter(isPending).map(about);
  bill(draft);
  draft.emit({
    type: 'run_ended',
    status: ending.status,
    outcome: ending.outcome,
    output: ending.output ?? null,
    unmet: [
      ...ending.unmet,
      ...stillStanding(draft.state),
      ...draft.state.summary.unmet,
      ...unknown.map(({ tool, callId }) => `the effect of ${tool} (${callId}) is unknown`),
    ],
    fault: ending.fault,
    unknown: unknown.map(about),
    ...(pending.length > 0 && { pending }),
  });
}

/** Calls that surely had no effect are answered. The rest are asked about, and returned. */
function stopCalls(draft: Draft, calls: readonly Call[], ending: Ending): Call[] {
  const unknown: Call[] = [];
  for (const call of calls) {
    if (effectIsUnknown(draft, call)) {
      unknown.push(call);
      // A child run asks about its own writes.
      if (call.phase.is !== 'uncertain' && call.attempts.at(-1)?.claimant !== LEDGER)
        askAboutEffect(draft, call, `It is unknown whether ${call.tool} took effect. Its run ended first.`);
    } else {
      withdrawApproval(draft, call, 'The run ended.');
      const reached = call.attempts.length > 0 ? 'answered' : 'made';
      fail(draft, call, 'ended', `The run ended before this call was ${reached}. ${ending.outcome}`);
    }
  }
  return unknown;
}

export const MODEL_BUDGET_UNMET = 'finish within model.budget';

export function stopForPolicy(draft: Draft, reason: string): void {
  end(draft, { status: 'stopped', outcome: reason, unmet: [MODEL_BUDGET_UNMET], fault: 'policy' });
}

/** Records the last step's cost, once. */
export function bill(draft: Draft): void {
  const { step } = draft.state;
  const { unbilled } = draft.state.billing;
  if (unbilled)
    draft.emit({ type: 'cost', step, tokens: unbilled.usage?.totalTokens ?? 0, usd: unbilled.usd });
}

/** Answers a call with an error that the model reads. */
export function fail(
  draft: Draft,
  call: Call,
  cause: BodyOf<'tool_result'>['cause'],
  error: string,
  effect?: 'unknown',
): void {
  draft.emit({ type: 'tool_result', ...about(call), ok: false, error, cause, ...(effect && { effect }) });
}

export function withdrawApproval(draft: Draft, call: Call, reason: string): void {
  const approvalId = pendingApprovalOf(call);
  if (approvalId !== undefined)
    draft.emit({ type: 'approval_withdrawn', callId: call.callId, approvalId, reason });
}

export function effectIsUnknown(draft: Draft, call: Call): boolean {
  return mayHaveActed(call) && toolOf(draft.definition, call.tool).effect !== 'read';
}
