import { hasEnded, type ReceiptBody, type ReceiptCall, type RunEvent } from '@belay/contracts';
import type { RunState } from '../run/state.ts';
import { rolloutShareOf } from '../rollout/run-share.ts';
import { usageOf } from '../usage.ts';

/** Copies only the fields that it names, so that no new event can put a person's words on a receipt. */
export function receiptOf(
  { summary, after }: RunState,
  events: readonly RunEvent[],
  erasureId: string,
): ReceiptBody {
  const { runId, definition, definitionVersion: version, startedAt, endedAt, status, tokens, usd } = summary;
  if (endedAt === null || !hasEnded(status)) throw new Error(`Run ${runId} has not ended.`);
  const record = { definition, version, startedAt, endedAt, status, tokens, usd, ...(after && { after }) };
  return {
    type: 'run_erased',
    erasureId,
    ...record,
    calls: callsIn(events),
    usage: usageOf(events),
    ...rolloutShareOf(events),
  };
}

/** Those that the guard judged. A model may have made up the name of any other's tool. */
function callsIn(events: readonly RunEvent[]): ReceiptCall[] {
  const calls = new Map<string, ReceiptCall>();
  const confirmations = new Set<string>();
  for (const event of events) {
    if (!('callId' in event) || event.callId === undefined) continue;
    const call = calls.get(event.callId);
    if (event.type === 'permission_check') {
      const amounts = event.holds?.map(({ budget, amount }) => ({ budget, amount }));
      const judged = { tool: event.tool, verdict: event.result, ...(amounts?.length && { amounts }) };
      calls.set(event.callId, { ...call, ...judged });
    } else if (event.type === 'approval_requested' && event.kind === 'confirm') {
      confirmations.add(event.approvalId);
    } else if (call && event.type === 'tool_result') {
      call.ok = event.ok;
    } else if (call && 'approvalId' in event && !confirmations.has(event.approvalId)) {
      const approver = approverIn(event);
      if (approver) call.approvers = [...new Set([...(call.approvers ?? []), approver])];
    }
  }
  return [...calls.values()];
}

function approverIn(event: RunEvent): string | null {
  const approves =
    event.type === 'approval_voted' || (event.type === 'approval_decided' && event.decision === 'approve');
  return approves ? event.by : null;
}
