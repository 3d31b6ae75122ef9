import { summary, type RunPage, type RunQuery } from '@belay/contracts';
import { blankSummary, summarize, SUMMARY_EVENTS } from '@belay/core';
import type { Connection } from '@belay/store';
import { readPage } from './paging.ts';
import type { Projection } from './projection.ts';

export const runs: Projection = {
  name: 'runs',
  schema: `
    CREATE TABLE runs (
      id TEXT NOT NULL UNIQUE, at TEXT NOT NULL, definition TEXT NOT NULL, status TEXT NOT NULL,
      thread TEXT, intent_id TEXT NOT NULL, requester TEXT NOT NULL, json TEXT NOT NULL
    );
    CREATE INDEX runs_by_time ON runs (at, id);
    CREATE INDEX runs_by_definition ON runs (definition, at, id);
    CREATE INDEX runs_by_status ON runs (status, at, id);
    CREATE INDEX runs_by_thread ON runs (thread, at, id) WHERE thread IS NOT NULL;
    CREATE INDEX runs_by_intent ON runs (intent_id);`,
  types: SUMMARY_EVENTS,
  bind(database) {
    const select = database.prepare<[string], string>('SELECT json FROM runs WHERE id = ?').pluck();
    const insert = database.prepare('INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, ?)');
    const update = database.prepare('UPDATE runs SET json = ? WHERE id = ?');
    const updateStatus = database.prepare('UPDATE runs SET status = ? WHERE id = ?');
    return (event) => {
      if (!('definitionVersion' in event)) return;
      const { runId } = event;
      if (event.type === 'run_started') {
        const run = summarize(blankSummary(runId, event.definitionVersion), event);
        const { definition, status, thread, intentId, requester } = run;
        insert.run(runId, event.at, definition, status, thread, intentId, requester, JSON.stringify(run));
        return;
      }
      const before = summary.parse(JSON.parse(select.get(runId) ?? 'null'));
      const after = summarize(before, event);
      update.run(JSON.stringify(after), runId);
      if (after.status !== before.status) updateStatus.run(after.status, runId);
    };
  },
};

export function listRuns(database: Connection, query: RunQuery): RunPage {
  const { items, nextCursor } = readPage(database, {
    table: 'runs',
    order: 'DESC',
    filters: {
      'definition = ?': query.definition,
      'status = ?': query.status,
      'thread = ?': query.thread,
      'intent_id = ?': query.intentId,
      'requester = ?': query.requester,
      'at >= ?': query.since && new Date(query.since).toISOString(),
    },
    limit: query.limit,
    cursor: query.cursor,
  });
  return { runs: items.map((item) => summary.parse(item)), nextCursor };
}
