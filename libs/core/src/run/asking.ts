// Putting a call before a person.
import { approvalIdOf, type ApprovalKind, type Quorum } from '@belay/contracts';
import { requesterOf } from '../ownership.ts';
import { about, iso, type Draft } from './draft.ts';
import { settlingOf } from './settling.ts';
import type { Call } from './state.ts';
import { viaOf } from './via.ts';
import { votesFor } from './votes.ts';

export function requestApproval(
  draft: Draft,
  call: Call,
  kind: ApprovalKind,
  reason: string,
  quorums?: Quorum[],
): void {
  const settling = settlingOf(draft.state, draft.current(call));
  const { expiresInMs, edit } = draft.definition.approvals;
  const votes = quorums ? [...votesFor(call, call.judgedArgs)] : [];
  draft.emit({
    type: 'approval_requested',
    ...about(call),
    approvalId: approvalIdOf(draft.state.summary.runId, draft.state.counts.approvals + 1),
    kind,
    definition: draft.definition.name,
    args: call.judgedArgs,
    reason,
    ...(call.sources && { sources: call.sources }),
    expiresAt: kind === 'uncertain' ? null : iso(draft.now + expiresInMs),
    ...(settling && { settlesAt: iso(settling.at) }),
    ...(quorums && { quorums }),
    ...(votes.length > 0 && { votes }),
    ...((quorums || kind === 'confirm') && { requester: requesterOf(draft.state) }),
    ...(kind === 'confirm' && viaOf(draft.state) === 'chat' && { inChat: true }),
    ...(kind === 'review' && edit && { editable: edit }),
  });
}

export function askAboutEffect(draft: Draft, call: Call, reason: string): void {
  draft.emit({ type: 'tool_uncertain', ...about(call), reason });
  requestApproval(draft, call, 'uncertain', reason);
}
