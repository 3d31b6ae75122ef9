import { approval, type Approval, type ApprovalPage, type EventOf, type RequestOf } from '@belay/contracts';
import { callsSchema, FOLLOWED_TYPES, followCalls, withCall } from './approval-calls.ts';
import { readPage, withinFilter } from './paging.ts';
import type { Projection, Table } from './projection.ts';

export const approvals: Projection = {
  name: 'approvals',
  schema: (table) => `
    CREATE TABLE ${table} (
      id TEXT NOT NULL UNIQUE, at TEXT NOT NULL, run_id TEXT NOT NULL, definition TEXT NOT NULL,
      kind TEXT NOT NULL, status TEXT NOT NULL, json TEXT NOT NULL
    );
    CREATE INDEX ${table}_by_status ON ${table} (status, at, id);
    CREATE INDEX ${table}_by_run ON ${table} (run_id);
    ${callsSchema(table)}`,
  types: [
    'approval_requested',
    'approval_decided',
    'approval_withdrawn',
    'pending_stopped',
    'run_ended',
    ...FOLLOWED_TYPES,
  ],
  whole: ['approval_requested', 'approval_decided'],
  fold({ database, table }, events) {
    const insert = database.prepare(`INSERT INTO ${table} VALUES (?, ?, ?, ?, ?, ?, ?)`);
    const update = database.prepare(`UPDATE ${table} SET status = ?, json = ? WHERE id = ?`);
    const outlive = database.prepare(
      `UPDATE ${table} SET json = json_set(json, '$.runEnded', json('true')) 
       WHERE run_id = ? AND status = 'pending' AND json ->> 'callId' NOT IN (SELECT value FROM json_each(?))`,
    );
    const follow = followCalls({ database, table });
    for (const [event] of events) {
      follow(event);
      if (event.type === 'approval_requested') {
        const row = requested(event);
        insert.run(
          row.approvalId,
          event.at,
          row.runId,
          row.definition,
          row.kind,
          row.status,
          JSON.stringify(row),
        );
      } else if (event.type === 'approval_decided' || event.type === 'approval_withdrawn') {
        const asked = findApproval({ database, table }, event.approvalId);
        const edit = event.type === 'approval_decided' && event.args;
        const row = { ...asked, ...closed(event), ...(edit && { args: edit, proposedArgs: asked?.args }) };
        update.run(row.status, JSON.stringify(row), event.approvalId);
      } else if (event.type === 'run_ended' || event.type === 'pending_stopped') {
        const goOn = 'pending' in event ? (event.pending ?? []) : [];
        outlive.run(event.runId, JSON.stringify(goOn.map(({ callId }) => callId)));
      }
    }
  },
};

function requested(event: EventOf<'approval_requested'>): Approval {
  const { approvalId, kind, runId, definition, callId, tool, args, reason, expiresAt } = event;
  const undecided = { status: 'pending', decision: null, decidedBy: null, note: null } as const;
  return {
    approvalId,
    kind,
    runId,
    definition,
    callId,
    tool,
    args,
    reason,
    sources: event.sources,
    requestedAt: event.at,
    expiresAt,
    settlesAt: event.settlesAt,
    ...undecided,
  };
}

function closed(event: EventOf<'approval_decided' | 'approval_withdrawn'>): Partial<Approval> {
  if (event.type === 'approval_withdrawn') return { status: 'withdrawn', note: event.reason };
  const { decision, by, onBehalfOf, note = null, needsAnother } = event;
  return {
    status: by === null ? 'expired' : 'decided',
    decision,
    decidedBy: onBehalfOf ? `${by} for ${onBehalfOf}` : by,
    note,
    ...(needsAnother && { needsAnother }),
  };
}

export function findApproval({ database, table }: Table, approvalId: string): Approval | undefined {
  const json = database
    .prepare<[string], string>(`SELECT json FROM ${table} WHERE id = ?`)
    .pluck()
    .get(approvalId);
  return json === undefined ? undefined : withCall({ database, table }, approval.parse(JSON.parse(json)));
}

/** Oldest first, the order in which people work through an inbox. */
export function listApprovals(from: Table, query: RequestOf<'list_approvals'>): ApprovalPage {
  const { items, nextCursor } = readPage(from, {
    order: 'ASC',
    filters: {
      'status = ?': query.status === 'all' ? undefined : query.status,
      'kind = ?': query.kind,
      'definition = ?': query.definition,
      ...withinFilter(query.within),
      'run_id = ?': query.runId,
    },
    limit: query.limit,
    cursor: query.cursor,
  });
  return { approvals: items.map((item) => withCall(from, approval.parse(item))), nextCursor };
}
