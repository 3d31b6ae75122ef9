// What became of a call once a person let it go on. An approval is no promise: a rule, a budget or a halt may stop it.
import { approvedCall, type Approval, type ApprovedCall, type EventOf } from '@belay/contracts';
import type { ProjectedEvent, Table } from './projection.ts';

const CALL_TYPES = [
  'permission_check',
  'tool_called',
  'tool_attempt_failed',
  'tool_settled',
  'fallback_selected',
  'tool_result',
] as const;
type CallEvent = EventOf<(typeof CALL_TYPES)[number] | 'approval_requested'>;

export const FOLLOWED_TYPES = [...CALL_TYPES, 'run_parked', 'run_unparked'] as const;

const PENDING: ApprovedCall = { status: 'pending' };

export function callsSchema(table: string): string {
  return `
    CREATE TABLE ${table}_calls (id TEXT NOT NULL UNIQUE, call_id TEXT NOT NULL, json TEXT NOT NULL);
    CREATE INDEX ${table}_calls_by_call ON ${table}_calls (call_id);
    CREATE TABLE ${table}_parked (run_id TEXT NOT NULL UNIQUE, reason TEXT NOT NULL);`;
}

/** The fold of one event, for use within one page. */
export function followCalls({ database, table }: Table): (event: ProjectedEvent) => void {
  const put = database.prepare(`INSERT OR REPLACE INTO ${table}_calls VALUES (?, ?, ?)`);
  const ofCall = database.prepare<[string], { id: string; json: string }>(
    `SELECT id, json FROM ${table}_calls WHERE call_id = ?`,
  );
  const park = database.prepare(`INSERT OR REPLACE INTO ${table}_parked VALUES (?, ?)`);
  const unpark = database.prepare(`DELETE FROM ${table}_parked WHERE run_id = ?`);
  return (event) => {
    if (event.type === 'run_parked') park.run(event.runId, event.reason);
    else if (event.type === 'run_unparked') unpark.run(event.runId);
    else if (event.type === 'approval_decided') {
      if (event.decision === 'approve' || event.decision === 'retry')
        put.run(event.approvalId, event.callId, JSON.stringify(released(event)));
    } else if (isCallEvent(event)) {
      for (const { id, json } of ofCall.all(event.callId))
        put.run(id, event.callId, JSON.stringify(evolve(approvedCall.parse(JSON.parse(json)), event)));
    }
  };
}

function isCallEvent(event: ProjectedEvent): event is CallEvent {
  return event.type === 'approval_requested' || CALL_TYPES.some((type) => type === event.type);
}

function released({ notBefore }: EventOf<'approval_decided'>): ApprovedCall {
  return notBefore ? { status: 'held', reason: 'The earlier request may still land.' } : PENDING;
}

function evolve(call: ApprovedCall, event: CallEvent): ApprovedCall {
  const { status } = call;
  if (event.type === 'approval_requested') return askedAgain(call, event);
  // Whatever follows these belongs to a later approval, or to another tool.
  if (status === 'asked_again' || status === 'refused' || status === 'failed' || status === 'made')
    return call;
  if (event.type === 'tool_result') return answered(call, event);
  // Only a result ends a doubt: an attempt that is refused or fails says nothing of the one before it.
  if (status === 'unknown') return call;
  switch (event.type) {
    case 'permission_check':
      return event.result === 'denied' ? { status: 'refused', reason: event.reason } : call;
    case 'tool_called':
      return { status: 'sent' };
    case 'tool_attempt_failed':
      return event.effect === 'none' ? PENDING : call;
    case 'tool_settled':
      return status === 'held' ? PENDING : call;
    case 'fallback_selected':
      return { status: 'failed', reason: `${event.error} The agent turned to ${event.tool}.` };
  }
}

function askedAgain(call: ApprovedCall, event: EventOf<'approval_requested'>): ApprovedCall {
  const { kind, reason, approvalId } = event;
  const { status } = call;
  if (status === 'failed' || status === 'made') return call;
  if (status === 'refused' || status === 'asked_again') return { approvalId, ...call };
  return { status: kind === 'uncertain' ? 'unknown' : 'asked_again', reason, approvalId };
}

function answered(call: ApprovedCall, { ok, cause, effect, error }: EventOf<'tool_result'>): ApprovedCall {
  if (ok) return { status: 'made' };
  if (effect) return { status: 'unknown', reason: error };
  const wasSent = call.status === 'sent' || call.status === 'unknown' || cause === 'failed';
  return { status: wasSent ? 'failed' : 'refused', reason: error };
}

/** `approval` with what became of its call. A `retry` after the run's end makes none. */
export function withCall({ database, table }: Table, approval: Approval): Approval {
  if (approval.status !== 'decided' || (approval.kind === 'uncertain' && approval.runEnded)) return approval;
  const row = database
    .prepare<[string, string], { json: string; halt: string | null }>(
      `SELECT json, (SELECT reason FROM ${table}_parked WHERE run_id = ?) AS halt FROM ${table}_calls WHERE id = ?`,
    )
    .get(approval.runId, approval.approvalId);
  if (row === undefined) return approval;
  const call = approvedCall.parse(JSON.parse(row.json));
  const isHalted = call.status === 'pending' && row.halt !== null;
  return { ...approval, call: isHalted ? { status: 'held', reason: row.halt ?? undefined } : call };
}
