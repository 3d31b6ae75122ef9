import {
  type Approval,
  type Viewer,
  type ApprovalPage,
  type EventOf,
  type RequestOf,
} from '@belay/contracts';
import { votesAfter } from '@belay/core';
import { callsSchema, FOLLOWED_TYPES, followCalls, withCall } from './approval-calls.ts';
import { asSeenBy, isListedFor, storedApproval, type StoredApproval } from './inbox.ts';
import { readPage, withinFilter } from './paging.ts';
import type { Projection, Table } from './projection.ts';

export const approvals: Projection = {
  name: 'approvals',
  version: 1,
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
    'approval_voted',
    'approval_withdrawn',
    'pending_stopped',
    'run_ended',
    'run_erased',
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
      } else if (event.type === 'approval_voted') {
        const asked = findRow({ database, table }, event.approvalId);
        update.run('pending', JSON.stringify({ ...asked, ...voted(asked, event) }), event.approvalId);
      } else if (event.type === 'approval_decided' || event.type === 'approval_withdrawn') {
        const asked = findRow({ database, table }, event.approvalId);
        const edit = event.type === 'approval_decided' && event.args;
        const row = {
          ...asked,
          ...closed(event),
          ...(event.type === 'approval_decided' && voted(asked, event)),
          ...(edit && { args: edit, proposedArgs: asked?.args }),
        };
        update.run(row.status, JSON.stringify(row), event.approvalId);
      } else if (event.type === 'run_ended' || event.type === 'pending_stopped') {
        const goOn = 'pending' in event ? (event.pending ?? []) : [];
        outlive.run(event.runId, JSON.stringify(goOn.map(({ callId }) => callId)));
      } else if (event.type === 'run_erased') forgetRun({ database, table }, event.runId);
    }
  },
};

function forgetRun({ database, table }: Table, runId: string): void {
  database
    .prepare(`DELETE FROM ${table}_calls WHERE id IN (SELECT id FROM ${table} WHERE run_id = ?)`)
    .run(runId);
  for (const name of [`${table}_parked`, table])
    database.prepare(`DELETE FROM ${name} WHERE run_id = ?`).run(runId);
}

function requested(event: EventOf<'approval_requested'>): StoredApproval {
  const { approvalId, kind, runId, definition, callId, tool, args, reason, expiresAt } = event;
  const { quorums, votes, requester, inChat, editable } = event;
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
    quorums,
    votes,
    requester,
    inChat,
    editable,
    ...undecided,
  };
}

function voted(
  asked: StoredApproval | undefined,
  event: EventOf<'approval_voted' | 'approval_decided'>,
): Partial<StoredApproval> {
  return asked?.quorums ? { votes: votesAfter(asked.votes, event, Date.parse(event.at)) } : {};
}

function closed(event: EventOf<'approval_decided' | 'approval_withdrawn'>): Partial<StoredApproval> {
  if (event.type === 'approval_withdrawn') return { status: 'withdrawn', note: event.reason };
  const { decision, by, onBehalfOf, note = null } = event;
  const needsAnother = event.needsAnother ?? event.needsMore;
  return {
    status: by === null ? 'expired' : 'decided',
    decision,
    decidedBy: onBehalfOf ? `${by} for ${onBehalfOf} (claimed)` : by,
    note,
    ...(needsAnother && { needsAnother }),
  };
}

function findRow({ database, table }: Table, approvalId: string): StoredApproval | undefined {
  const json = database
    .prepare<[string], string>(`SELECT json FROM ${table} WHERE id = ?`)
    .pluck()
    .get(approvalId);
  return json === undefined ? undefined : storedApproval.parse(JSON.parse(json));
}

export function findApproval(from: Table, approvalId: string, viewer?: Viewer): Approval | undefined {
  const row = findRow(from, approvalId);
  return row && withCall(from, asSeenBy(row, viewer));
}

/** Oldest first, the order in which people work through an inbox. */
export function listApprovals(from: Table, query: RequestOf<'list_approvals'>): ApprovalPage {
  const { viewer } = query;
  const { items, nextCursor } = readPage(from, {
    order: 'ASC',
    filters: {
      'status = ?': query.status === 'all' ? undefined : query.status,
      'kind = ?': query.kind,
      'definition = ?': query.definition,
      ...withinFilter(query.within),
      'run_id = ?': query.runId,
    },
    keeps: viewer && ((item) => isListedFor(storedApproval.parse(item), viewer, query)),
    limit: query.limit,
    cursor: query.cursor,
  });
  return {
    approvals: items.map((item) => withCall(from, asSeenBy(storedApproval.parse(item), viewer))),
    nextCursor,
  };
}
