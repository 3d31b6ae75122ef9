// The summary of every run, and the terms by which a search finds it. run-list.ts reads them.
import { compiled, summary, type Summary } from '@belay/contracts';
import { blankSummary, summarize, SUMMARY_EVENTS } from '@belay/core';
import type { Projection, Table } from './projection.ts';
import { addTerms, removeTerms, termsSchema } from './search/term-index.ts';
import { mayHoldTerms, SEARCHED_EVENTS, termsOfEvent } from './search/terms.ts';

interface Stored {
  readonly number: number;
  readonly run: Summary;
}

interface Change {
  readonly stored: Stored | undefined;
  run: Summary;
  readonly terms: Set<string>;
}

/** Each index that a list may walk ends in these, so that counting reads no row. */
const FILTERED = 'version, fault, ended_at, requester';

export const runs: Projection = {
  name: 'runs',
  schema: (table) => `
    CREATE TABLE ${table} (
      number INTEGER PRIMARY KEY, id TEXT NOT NULL, at TEXT NOT NULL, definition TEXT NOT NULL, version INTEGER NOT NULL,
      thread TEXT, intent_id TEXT NOT NULL, requester TEXT NOT NULL, status TEXT NOT NULL, fault TEXT, ended_at TEXT,
      json TEXT NOT NULL
    );
    CREATE UNIQUE INDEX ${table}_by_id ON ${table} (id);
    CREATE INDEX ${table}_by_time ON ${table} (at, id, definition, status, ${FILTERED});
    CREATE INDEX ${table}_by_definition ON ${table} (definition, at, id, status, ${FILTERED});
    CREATE INDEX ${table}_by_status ON ${table} (status, at, id, definition, ${FILTERED});
    CREATE INDEX ${table}_by_thread ON ${table} (thread, at, id) WHERE thread IS NOT NULL;
    CREATE INDEX ${table}_by_intent ON ${table} (intent_id);
    ${termsSchema(table)}`,
  types: [...new Set([...SUMMARY_EVENTS, ...SEARCHED_EVENTS]), 'run_erased'],
  whole: ['user_intent', 'run_ended', 'reasoning', 'permission_check', 'mcp_tool_call', 'undo_proposed'],
  wants: mayHoldTerms,
  fold(into, events) {
    const select = into.database.prepare<[string], { number: number; json: string }>(
      `SELECT number, json FROM ${into.table} WHERE id = ?`,
    );
    function load(runId: string): Stored {
      const row = select.get(runId);
      if (row === undefined) throw new Error(`Run ${runId} does not begin with run_started.`);
      return { number: row.number, run: compiled(summary).parse(JSON.parse(row.json)) };
    }
    // Most runs begin and end within one page of a rebuild, and so are written once.
    const changes = new Map<string, Change>();
    const erased: string[] = [];
    for (const [event] of events) {
      if (event.type === 'run_erased') {
        changes.delete(event.runId);
        erased.push(event.runId);
      }
      if (!('definitionVersion' in event)) continue;
      const { runId } = event;
      let change = changes.get(runId);
      if (change === undefined) {
        const stored = event.type === 'run_started' ? undefined : load(runId);
        change = {
          stored,
          run: stored?.run ?? blankSummary(runId, event.definitionVersion),
          terms: new Set(),
        };
        changes.set(runId, change);
      }
      change.run = summarize(change.run, event, Date.parse(event.at));
      for (const term of termsOfEvent(event)) change.terms.add(term);
    }
    // First, since a new run may get the number of an erased one.
    if (erased.length > 0) remove(into, erased);
    save(into, changes.values());
  },
};

function remove({ database, table }: Table, runIds: readonly string[]): void {
  const numbers = database
    .prepare<[string], number>(
      `DELETE FROM ${table} WHERE id IN (SELECT value FROM json_each(?)) RETURNING number`,
    )
    .pluck()
    .all(JSON.stringify(runIds));
  removeTerms({ database, table }, numbers);
}

function save({ database, table }: Table, changes: Iterable<Change>): void {
  const insert = database.prepare(`INSERT INTO ${table} VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`);
  const update = database.prepare(`UPDATE ${table} SET json = ? WHERE number = ?`);
  const move = database.prepare(`UPDATE ${table} SET status = ?, fault = ?, ended_at = ? WHERE number = ?`);
  function write({ stored, run }: Change): number {
    const standing = [run.status, run.fault, run.endedAt];
    if (stored === undefined) {
      const { runId, startedAt, definition, definitionVersion, thread, intentId, requester } = run;
      const start = [runId, startedAt, definition, definitionVersion, thread, intentId, requester];
      return Number(insert.run(...start, ...standing, JSON.stringify(run)).lastInsertRowid);
    }
    if (stored.run !== run) update.run(JSON.stringify(run), stored.number);
    if (stored.run.status !== run.status) move.run(...standing, stored.number);
    return stored.number;
  }
  addTerms({ database, table }, new Map([...changes].map((change) => [write(change), change.terms])));
}
