import {
  approval,
  type Approval,
  type ApprovalPage,
  type ApprovalQuery,
  type EventOf,
} from '@belay/contracts';
import type { Connection } from '@belay/store';
import { readPage } from './paging.ts';
import type { Projection } from './projection.ts';

export const approvals: Projection = {
  name: 'approvals',
  schema: `
    CREATE TABLE approvals (
      id TEXT NOT NULL UNIQUE, at TEXT NOT NULL, run_id TEXT NOT NULL, definition TEXT NOT NULL,
      kind TEXT NOT NULL, status TEXT NOT NULL, json TEXT NOT NULL
    );
    CREATE INDEX approvals_by_status ON approvals (status, at, id);
    CREATE INDEX approvals_by_run ON approvals (run_id);`,
  types: ['approval_requested', 'approval_decided', 'approval_withdrawn'],
  whole: ['approval_requested'],
  bind(database) {
    const insert = database.prepare('INSERT INTO approvals VALUES (?, ?, ?, ?, ?, ?, ?)');
    const update = database.prepare('UPDATE approvals SET status = ?, json = ? WHERE id = ?');
    return (event) => {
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
        const row = { ...findApproval(database, event.approvalId), ...closed(event) };
        update.run(row.status, JSON.stringify(row), event.approvalId);
      }
    };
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
    requestedAt: event.at,
    expiresAt,
    ...undecided,
  };
}

function closed(event: EventOf<'approval_decided' | 'approval_withdrawn'>): Partial<Approval> {
  if (event.type === 'approval_withdrawn') return { status: 'withdrawn', note: event.reason };
  const { decision, by, onBehalfOf, note = null } = event;
  return {
    status: by === null ? 'expired' : 'decided',
    decision,
    decidedBy: onBehalfOf ? `${by} for ${onBehalfOf}` : by,
    note,
  };
}

export function findApproval(database: Connection, approvalId: string): Approval | undefined {
  const json = database
    .prepare<[string], string>('SELECT json FROM approvals WHERE id = ?')
    .pluck()
    .get(approvalId);
  return json === undefined ? undefined : approval.parse(JSON.parse(json));
}

/** Oldest first, as an inbox is worked. */
export function listApprovals(database: Connection, query: ApprovalQuery): ApprovalPage {
  const { items, nextCursor } = readPage(database, {
    table: 'approvals',
    order: 'ASC',
    filters: {
      'status = ?': query.status === 'all' ? undefined : query.status,
      'kind = ?': query.kind,
      'definition = ?': query.definition,
      'run_id = ?': query.runId,
    },
    limit: query.limit,
    cursor: query.cursor,
  });
  return { approvals: items.map((item) => approval.parse(item)), nextCursor };
}
