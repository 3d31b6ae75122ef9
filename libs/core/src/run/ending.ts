import type { BodyOf, Json } from '@belay/contracts';
import { about, type Draft } from './draft.ts';
import { isOpen, mayHaveActed, toolOf, type Call } from './state.ts';

export type Ending = Pick<BodyOf<'run_ended'>, 'status' | 'outcome' | 'unmet' | 'fault'> & {
  readonly output?: Json;
};

/** Ends the run. Calls that surely had no effect are answered; the rest are listed as unknown. */
export function end(draft: Draft, ending: Ending): void {
  const unknown: Call[] = [];
  for (const call of draft.state.calls.filter(isOpen)) {
    withdrawApproval(draft, call, 'The run ended.');
    const reached = call.attempts.length > 0 ? 'answered' : 'made';
    if (effectIsUnknown(draft, call)) unknown.push(call);
    else fail(draft, call, 'ended', `The run ended before this call was ${reached}. ${ending.outcome}`);
  }
  bill(draft);
  draft.emit({
    type: 'run_ended',
    status: ending.status,
    outcome: ending.outcome,
    output: ending.output ?? null,
    unmet: [
      ...ending.unmet,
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
  const { unbilled, step } = draft.state;
  if (unbilled)
    draft.emit({ type: 'cost', step, tokens: unbilled.usage?.totalTokens ?? 0, usd: unbilled.usd });
}

/** Answers a call with an error that the model reads. */
export function fail(draft: Draft, call: Call, cause: BodyOf<'tool_result'>['cause'], error: string): void {
  draft.emit({ type: 'tool_result', ...about(call), ok: false, error, cause });
}

export function withdrawApproval(draft: Draft, { callId, phase }: Call, reason: string): void {
  if ('approvalId' in phase)
    draft.emit({ type: 'approval_withdrawn', callId, approvalId: phase.approvalId, reason });
}

export function effectIsUnknown(draft: Draft, call: Call): boolean {
  return mayHaveActed(call) && toolOf(draft.definition, call.tool).effect !== 'read';
}
