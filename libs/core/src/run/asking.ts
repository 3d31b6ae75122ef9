// Putting a call before a person.
import { approvalIdOf, type ApprovalKind } from '@belay/contracts';
import { about, iso, type Draft } from './draft.ts';
import { settlingOf } from './settling.ts';
import type { Call } from './state.ts';

export function requestApproval(draft: Draft, call: Call, kind: ApprovalKind, reason: string): void {
  const settling = settlingOf(draft.state, draft.current(call));
  draft.emit({
    type: 'approval_requested',
    ...about(call),
    approvalId: approvalIdOf(draft.state.summary.runId, draft.state.counts.approvals + 1),
    kind,
    definition: draft.definition.name,
    args: call.judgedArgs,
    reason,
    expiresAt: kind === 'review' ? iso(draft.now + draft.definition.approvals.expiresInMs) : null,
    ...(settling && { settlesAt: iso(settling.at) }),
  });
}

export function askAboutEffect(draft: Draft, call: Call, reason: string): void {
  draft.emit({ type: 'tool_uncertain', ...about(call), reason });
  requestApproval(draft, call, 'uncertain', reason);
}
