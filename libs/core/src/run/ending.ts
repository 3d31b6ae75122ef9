import type { BodyOf, Json } from '@belay/contracts';
import { askAboutEffect } from './asking.ts';
import { about, type Draft } from './draft.ts';
import { isOpen, LEDGER, mayHaveActed, pendingApprovalOf, toolOf, type Call } from './state.ts';

export type Ending = Pick<BodyOf<'run_ended'>, 'status' | 'outcome' | 'unmet' | 'fault'> & {
  readonly output?: Json;
};

/** Ends the run. Calls that surely had no effect are answered; the rest are listed as unknown, and asked about. */
export function end(draft: Draft, ending: Ending): void {
  const unknown: Call[] = [];
  for (const call of draft.state.calls.filter(isOpen)) {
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
  bill(draft);
  draft.emit({
    type: 'run_ended',
    status: ending.status,
    outcome: ending.outcome,
    output: ending.output ?? null,
    unmet: [
      ...ending.unmet,
      ...draft.state.summary.unmet,
      ...unknown.map(({ tool, callId }) => `the effect of ${tool} (${callId}) is unknown`),
    ],
    fault: ending.fault,
    unknown: unknown.map(about),
  });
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
