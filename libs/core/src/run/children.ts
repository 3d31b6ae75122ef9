// Decisions about calls that a child run answers.
import { hasEnded, runIdOf, type Allowance, type Summary } from '@belay/contracts';
import type { CommandOf } from './commands.ts';
import { about, type Draft } from './draft.ts';
import { findCall, isOpen, toolOf, type Call, type RunState } from './state.ts';
import { spent } from './limits.ts';

/** The call's id is the child's intent id, so however often it is started, there is one child. */
export function childRunIdOf({ pinned }: RunState, { tool, callId }: Call): string | undefined {
  const { connection } = toolOf(pinned.definition, tool);
  return connection.kind === 'agent' ? runIdOf(connection.definition, callId) : undefined;
}

/** An equal share of what the run has left, for each child that may run beside this one. */
export function allowanceFor(state: RunState, call: Call): Allowance {
  const { maxTokens, maxUsd } = state.limits;
  const { definition } = state.pinned;
  const isChild = ({ tool }: Call): boolean =>
    definition.tools.some((it) => it.name === tool && it.connection.kind === 'agent');
  const share = 1 / Math.max(1, state.calls.filter((it) => isOpen(it) && isChild(it)).length);
  const { tokens, usd } = spent(state);
  return {
    timeoutMs: toolOf(definition, call.tool).timeoutMs,
    ...(maxTokens !== undefined && { maxTokens: Math.max(1, Math.floor((maxTokens - tokens) * share)) }),
    ...(maxUsd !== undefined && { maxUsd: Math.max(1e-9, (maxUsd - (usd ?? maxUsd)) * share) }),
  };
}

export function recordChild(draft: Draft, { callId, child }: CommandOf<'record_child'>): void {
  const call = findCall(draft.state, callId);
  if (call === undefined || call.attempts.length === 0 || childRunIdOf(draft.state, call) !== child.runId)
    return;
  if (hasEnded(child.status)) return recordEnd(draft, call, child);
  const waiting = child.status === 'waiting';
  if (call.phase.is === 'delegated' && call.phase.waiting !== waiting) {
    draft.emit({ type: 'child_waiting', ...about(call), waiting });
  }
}

function recordEnd(draft: Draft, call: Call, child: Summary): void {
  const { runId, status, outcome, output, unmet, tokens, usd } = child;
  if (draft.state.answerIds.includes(runId)) return;
  draft.emit({ type: 'cost', step: draft.state.step, tokens, usd, childRunId: runId });
  const late = isOpen(call) ? {} : { late: true as const };
  if (status === 'completed' || status === 'handed_off') {
    const result = { runId, status, outcome, output };
    draft.emit({
      type: 'tool_result',
      ...about(call),
      ok: true,
      result,
      attempt: call.attempts.length,
      ...late,
    });
  } else {
    // No `attempt`: this is no sure failure, since the child may have acted before it ended.
    const error = `The run ${runId} of ${child.definition} ended ${status}: ${outcome} Unmet: ${unmet.join('; ')}`;
    draft.emit({ type: 'tool_result', ...about(call), ok: false, error, cause: 'failed', ...late });
  }
}
