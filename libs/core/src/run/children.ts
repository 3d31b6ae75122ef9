// Decisions about calls that a child run answers.
import { hasEnded, LIMITS, runIdOf, shorten, type Allowance } from '@belay/contracts';
import { askAboutEffect } from './asking.ts';
import type { CommandOf } from './commands.ts';
import { about, iso, type Draft } from './draft.ts';
import { resultFields } from './shown.ts';
import { findCall, isOpen, LEDGER, toolOf, type Call, type RunState } from './state.ts';
import { spent } from './limits.ts';

/** However often an attempt is started, it has one child. Only a person's `retry` makes a second attempt. */
export function childIntentIdOf({ callId, attempts }: Call, attempt = attempts.length): string {
  return attempt > 1 ? `${callId}-${attempt}` : callId;
}

export function childRunIdOf({ pinned }: RunState, call: Call, attempt?: number): string | undefined {
  const { connection } = toolOf(pinned.definition, call.tool);
  return connection.kind === 'agent'
    ? runIdOf(connection.definition, childIntentIdOf(call, attempt))
    : undefined;
}

/** The runs that the call has started, or is about to. An attempt that was refused has none. */
export function childrenOf(state: RunState, call: Call): readonly string[] {
  if (call.inherited) return call.inherited.children;
  return call.attempts.flatMap(({ tool, claimant, fate }, index) => {
    const runId = claimant === LEDGER ? childRunIdOf(state, { ...call, tool }, index + 1) : undefined;
    return runId !== undefined && (fate !== 'failed' || state.answerIds.includes(runId)) ? runId : [];
  });
}

export function hasChildren(state: RunState): boolean {
  const isParent = (call: Call): boolean => childrenOf(state, call).length > 0;
  return state.calls.some(isParent) || state.pastSteps.some((calls) => calls.some(isParent));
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

export function recordChild(draft: Draft, command: CommandOf<'record_child'>): void {
  const { callId, child } = command;
  const call = findCall(draft.state, callId);
  if (call === undefined || call.attempts.length === 0 || childRunIdOf(draft.state, call) !== child.runId)
    return;
  if (hasEnded(child.status)) return recordEnd(draft, call, command);
  const { waitingFor } = child;
  const confirm = (waitingFor !== null && command.confirm) || undefined;
  if (
    call.phase.is === 'delegated' &&
    (call.phase.waitingFor !== waitingFor || call.phase.confirm !== confirm)
  ) {
    draft.emit({ type: 'child_waiting', ...about(call), waitingFor, ...(confirm && { confirm }) });
  }
}

function recordEnd(
  draft: Draft,
  call: Call,
  { child, inDoubt, settlesAt, precedents, tainted }: CommandOf<'record_child'>,
): void {
  const { runId, status, outcome, output, unmet, tokens, usd } = child;
  if (draft.state.answerIds.includes(runId)) return;
  draft.emit({ type: 'cost', step: draft.state.step, tokens, usd, childRunId: runId });
  const attempt = call.attempts.length;
  const settling = settlesAt !== undefined && { settlesAt: iso(settlesAt) };
  const rest = isOpen(call)
    ? { ...(precedents && { precedents }), ...(tainted && { tainted }), ...settling }
    : { late: true as const };
  if (status === 'completed' || status === 'handed_off') {
    const result = { runId, status, outcome, output };
    const fields = resultFields(toolOf(draft.definition, call.tool), { result });
    return draft.emit({ type: 'tool_result', ...about(call), ok: true, ...fields, attempt, ...rest });
  }
  const error = shorten(
    `The run ${runId} of ${child.definition} ended ${status}: ${outcome} Unmet: ${unmet.join('; ')}`,
    LIMITS.errorLength,
  );
  if (inDoubt && isOpen(call)) {
    // The child ended with an unknown effect. The parent's call becomes unknown too, so that the parent cannot complete
    // as if all were well.
    draft.emit({
      type: 'tool_attempt_failed',
      ...about(call),
      attempt,
      error,
      effect: 'unknown',
      ...settling,
    });
    return askAboutEffect(draft, call, error);
  }
  // No `attempt`: this is no sure failure, since the child may have acted before it ended.
  draft.emit({ type: 'tool_result', ...about(call), ok: false, error, cause: 'failed', ...rest });
}
