// Decisions about what the guard and the definition's own reads report.
import { LIMITS, named, shorten } from '@belay/contracts';
import { askAboutEffect, requestApproval } from './asking.ts';
import type { CommandOf, FundedVerdict } from './commands.ts';
import { triesOf } from './doubt.ts';
import { about, iso, type Draft } from './draft.ts';
import { effectIsUnknown, fail } from './ending.ts';
import { mergeCall } from './external.ts';
import { isOver, type Call, type RunState } from './state.ts';

/** The call, if it waits for the verdict of exactly this round. */
export function awaitingVerdict(
  state: RunState,
  { callId, round }: { callId: string; round: number },
): Call | undefined {
  const call = state.calls.find((it) => it.callId === callId);
  return !isOver(state) && call?.phase.is === 'checking' && call.round === round ? call : undefined;
}

export function recordVerdicts(draft: Draft, { verdicts, fencedAt }: CommandOf<'record_verdicts'>): void {
  if (fencedAt !== undefined && fencedAt !== draft.state.lastSeq) return;
  for (const verdict of verdicts) {
    const call = awaitingVerdict(draft.state, verdict);
    if (call === undefined) continue;
    if (verdict.needs === undefined) recordVerdict(draft, call, verdict);
    else if (!call.needs.includes(verdict.needs))
      draft.emit({ type: 'lookup_requested', ...about(call), name: verdict.needs });
  }
}

function recordVerdict(draft: Draft, call: Call, verdict: FundedVerdict): void {
  const { rule, policy, saw, sources, args, holds, exhausted, guardVersion, overruledBy } = verdict;
  const { confirm, staffNext, quorums } = verdict;
  // No guard can grant a tool that the run's version lacks.
  const known = named(draft.definition.tools, call.tool) !== undefined;
  const result = exhausted || !known ? 'denied' : verdict.result;
  const reason = shorten(exhausted?.reason ?? verdict.reason, LIMITS.errorLength);
  // A budget, a fresh lookup or a transform may deny an edit that could not be faulted when it was made.
  const undoesEdit = result === 'denied' && call.edit !== undefined && triesOf(call) === 0;
  draft.emit({
    type: 'permission_check',
    ...about(call),
    result,
    ...(result === 'review' && {
      ...(confirm && { confirm }),
      ...(staffNext && { staffNext }),
      ...(quorums && { quorums }),
    }),
    reason,
    ...(rule !== undefined && { rule }),
    ...(policy !== undefined && { policy }),
    ...(saw && { saw }),
    ...(sources && { sources }),
    ...(args && { args }),
    judgedAt: iso(verdict.judgedAt),
    ...(verdict.judgedOn !== undefined && { judgedOn: verdict.judgedOn }),
    ...(verdict.runsSeen && { runsSeen: verdict.runsSeen }),
    ...(guardVersion !== undefined && { guardVersion }),
    ...(overruledBy !== undefined && { overruledBy }),
    ...(result === 'allowed' && holds.length > 0 && { holds: [...holds] }),
    ...(exhausted && { exhausted: exhausted.budget }),
    ...(undoesEdit && { undoesEdit }),
  });
  if (result === 'allowed' || undoesEdit) return;
  const judged = draft.current(call);
  if (effectIsUnknown(draft, judged)) {
    // Telling the model "denied" would hide that an earlier attempt may have acted.
    const why = `An earlier attempt may have taken effect, and another is not allowed: ${reason}`;
    askAboutEffect(draft, judged, why);
  } else if (result === 'review') {
    if (verdict.sharedWith) mergeCall(draft, judged, verdict.sharedWith);
    else if (confirm) requestApproval(draft, judged, 'confirm', reason);
    else requestApproval(draft, judged, 'review', reason, quorums);
  } else {
    fail(draft, judged, 'denied', `This call was denied: ${reason}`);
  }
}
