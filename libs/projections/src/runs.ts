import { compiled, summary, type RequestOf, type RunPage, type Summary } from '@belay/contracts';
import { blankSummary, saturated, summarize, SUMMARY_EVENTS } from '@belay/core';
import { z } from 'zod';
import { readPage, withinFilter } from './paging.ts';
import type { Projection, Table } from './projection.ts';

/** A row that an earlier release wrote may hold a total that no summary can. */
const storedSummary = summary.extend({ tokens: z.number().transform(saturated) });

export const runs: Projection = {
  name: 'runs',
  schema: (table) => `
    CREATE TABLE ${table} (
      id TEXT NOT NULL, at TEXT NOT NULL, definition TEXT NOT NULL, status TEXT NOT NULL,
      thread TEXT, intent_id TEXT NOT NULL, requester TEXT NOT NULL, json TEXT NOT NULL
    );
    CREATE UNIQUE INDEX ${table}_by_id ON ${table} (id);
    CREATE INDEX ${table}_by_time ON ${table} (at, id);
    CREATE INDEX ${table}_by_definition ON ${table} (definition, at, id);
    CREATE INDEX ${table}_by_status ON ${table} (status, at, id);
    CREATE INDEX ${table}_by_thread ON ${table} (thread, at, id) WHERE thread IS NOT NULL;
    CREATE INDEX ${table}_by_intent ON ${table} (intent_id);`,
  types: [...SUMMARY_EVENTS, 'run_erased'],
  fold({ database, table }, events) {
    const select = database.prepare<[string], string>(`SELECT json FROM ${table} WHERE id = ?`).pluck();
    const insert = database.prepare(`INSERT INTO ${table} VALUES (?, ?, ?, ?, ?, ?, ?, ?)`);
    const update = database.prepare(`UPDATE ${table} SET json = ? WHERE id = ?`);
    const updateStatus = database.prepare(`UPDATE ${table} SET status = ? WHERE id = ?`);
    const remove = database.prepare(`DELETE FROM ${table} WHERE id = ?`);
    // Most runs begin and end within one page of a rebuild, and so are written once.
    const changed = new Map<string, { stored: Summary | undefined; run: Summary }>();
    for (const [event] of events) {
      if (event.type === 'run_erased') {
        changed.delete(event.runId);
        remove.run(event.runId);
      }
      if (!('definitionVersion' in event)) continue;
      const { runId } = event;
      let entry = changed.get(runId);
      if (entry === undefined) {
        const stored =
          event.type === 'run_started'
            ? undefined
            : compiled(storedSummary).parse(JSON.parse(select.get(runId) ?? 'null'));
        entry = { stored, run: stored ?? blankSummary(runId, event.definitionVersion) };
        changed.set(runId, entry);
      }
      entry.run = summarize(entry.run, event, Date.parse(event.at));
    }
    for (const [runId, { stored, run }] of changed) {
      const { startedAt, definition, status, thread, intentId, requester } = run;
      if (stored) update.run(JSON.stringify(run), runId);
      else insert.run(runId, startedAt, definition, status, thread, intentId, requester, JSON.stringify(run));
      if (stored && stored.status !== status) updateStatus.run(status, runId);
    }
  },
};

export function listRuns(from: Table, query: RequestOf<'list_runs'>): RunPage {
  const { items, nextCursor } = readPage(from, {
    order: 'DESC',
    filters: {
      'definition = ?': query.definition,
      ...withinFilter(query.within),
      'status = ?': query.status,
      "json ->> 'fault' = ?": query.fault,
      'thread = ?': query.thread,
      'intent_id = ?': query.intentId,
      'requester = ?': query.requester,
      'at >= ?': query.since && new Date(query.since).toISOString(),
      "json ->> 'endedAt' >= ?": query.endedSince && new Date(query.endedSince).toISOString(),
    },
    limit: query.limit,
    cursor: query.cursor,
  });
  return { runs: items.map((item) => storedSummary.parse(item)), nextCursor };
}
