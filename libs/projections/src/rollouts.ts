// The runs that count in each running rollout. It holds no name of a thread, and a receipt restores a run's row.
import type { Assignment, Side } from '@belay/contracts';
import { occurredAt, type ThreadResult } from '@belay/core';
import type { ProjectedEvent, Projection, Table } from './projection.ts';

/** Bounds the work of one look. */
const MOST_RUNS = 200_000;

export const rollouts: Projection = {
  name: 'rollouts',
  schema: (table) => `
    CREATE TABLE ${table} (definition TEXT PRIMARY KEY, version INTEGER NOT NULL, runs INTEGER NOT NULL) WITHOUT ROWID;
    CREATE TABLE ${table}_runs (
      id TEXT PRIMARY KEY, definition TEXT NOT NULL, unit TEXT NOT NULL, side TEXT NOT NULL, traffic INTEGER NOT NULL,
      started INTEGER NOT NULL, status TEXT, denied INTEGER NOT NULL DEFAULT 0, usd REAL DEFAULT 0,
      outcomes TEXT NOT NULL DEFAULT '[]'
    ) WITHOUT ROWID;
    CREATE INDEX ${table}_by_unit ON ${table}_runs (definition, unit, side, traffic);`,
  types: [
    'rollout_started',
    'rollout_promoted',
    'version_rolled_back',
    'definition_published',
    'definition_retired',
    'run_started',
    'run_ended',
    'mcp_call_merged',
    'cost',
    'permission_check',
    'business_outcome',
    'run_erased',
  ],
  fold(into, events) {
    const rows = new Rows(into);
    for (const [event] of events) rows.fold(event);
  },
};

class Rows {
  readonly #into: Table;
  readonly #statements = new Map<string, { run(...values: unknown[]): { changes: number } }>();
  #isAnyRunning: boolean;

  constructor(into: Table) {
    this.#into = into;
    this.#isAnyRunning = runningRollouts(into).length > 0;
  }

  fold(event: ProjectedEvent): void {
    if (event.type === 'rollout_started') {
      this.#run('REPLACE INTO $ VALUES (?, ?, 0)', event.name, event.version);
      this.#isAnyRunning = true;
    }
    if (!this.#isAnyRunning) return;
    switch (event.type) {
      case 'definition_published':
      case 'definition_retired':
      case 'rollout_promoted':
      case 'version_rolled_back':
        this.#run('DELETE FROM $ WHERE definition = ?', event.name);
        this.#run('DELETE FROM $_runs WHERE definition = ?', event.name);
        return;
      case 'run_started':
        return event.rollout && this.#add(event.runId, event.definition, event.rollout, event.at);
      case 'run_ended':
        return this.#set('status = ?', event.runId, event.status);
      // The run that holds the call counts for it. This one is cancelled, through no fault of its version.
      case 'mcp_call_merged':
        this.#run('DELETE FROM $_runs WHERE id = ?', event.runId);
        return;
      case 'cost':
        return this.#set('usd = usd + ?', event.runId, event.usd);
      case 'permission_check':
        return event.result === 'denied' ? this.#set('denied = 1', event.runId) : undefined;
      case 'business_outcome': {
        const outcome = JSON.stringify({ name: event.name, at: occurredAt(event) });
        return this.#set("outcomes = json_insert(outcomes, '$[#]', json(?))", event.runId, outcome);
      }
      case 'run_erased': {
        const { runId, definition, rollout, startedAt, status, usd, usage } = event;
        if (rollout === undefined) return;
        this.#add(runId, definition, rollout, startedAt);
        const denied = Number(usage.some(([, metric]) => metric === 'denials'));
        const figures = [status, denied, usd, JSON.stringify(rollout.outcomes)];
        return this.#set('status = ?, denied = ?, usd = ?, outcomes = ?', runId, ...figures);
      }
      default:
    }
  }

  #add(runId: string, definition: string, { version, unit, side, traffic }: Assignment, at: string): void {
    const added = this.#run(
      `INSERT OR IGNORE INTO $_runs (id, definition, unit, side, traffic, started)
       SELECT ?, definition, ?, ?, ?, ? FROM $ WHERE definition = ? AND version = ? AND runs < ${MOST_RUNS}`,
      runId,
      unit,
      side,
      traffic,
      Date.parse(at),
      definition,
      version,
    );
    if (added > 0) this.#run('UPDATE $ SET runs = runs + 1 WHERE definition = ?', definition);
  }

  #set(columns: string, runId: string, ...values: unknown[]): void {
    this.#run(`UPDATE $_runs SET ${columns} WHERE id = ?`, ...values, runId);
  }

  /** A `$` after a space stands for the table. */
  #run(sql: string, ...values: unknown[]): number {
    const { database, table } = this.#into;
    const statement = this.#statements.get(sql) ?? database.prepare(sql.replaceAll(' $', ` ${table}`));
    this.#statements.set(sql, statement);
    return statement.run(...values).changes;
  }
}

export function runningRollouts({ database, table }: Table): string[] {
  return database.prepare<[], string>(`SELECT definition FROM ${table} ORDER BY definition`).pluck().all();
}

interface ThreadRow {
  readonly side: Side;
  readonly traffic: number;
  readonly startedAt: number;
  readonly completed: number | null;
  readonly denied: number | null;
  readonly usd: number | null;
  readonly outcomes: string | null;
}

const flagOf = (value: number | null): boolean | null => (value === null ? null : value === 1);

/** Leaves out cancelled runs, and open ones, whose status is null. */
const IF_ENDED = "FILTER (WHERE status != 'cancelled')";

/**
 * A hand-off is not a completion. Nor is a cancellation, which is how a run that hangs ends when people give up on it.
 * Outcomes are taken from every run, or a side whose good runs stay open for longer would seem to have fewer.
 */
export function* threadResults(
  { database, table }: Table,
  name: string,
  version: number,
): Iterable<ThreadResult> {
  const rows = database.prepare<[string, number], ThreadRow>(
    `SELECT side, traffic, min(started) AS startedAt, min(status = 'completed') AS completed,
       max(denied) ${IF_ENDED} AS denied, iif(max(usd IS NULL) ${IF_ENDED}, NULL, sum(usd) ${IF_ENDED}) AS usd,
       group_concat(nullif(outcomes, '[]')) AS outcomes
     FROM ${table}_runs WHERE definition = (SELECT definition FROM ${table} WHERE definition = ? AND version = ?)
     GROUP BY unit, side, traffic`,
  );
  for (const row of rows.iterate(name, version)) {
    const reported: { name: string; at: number }[][] = JSON.parse(`[${row.outcomes ?? ''}]`);
    const latestFirst = reported.flat().toSorted((a, b) => b.at - a.at);
    const outcomes = new Map(latestFirst.map((it) => [it.name, it.at]));
    yield { ...row, completed: flagOf(row.completed), denied: flagOf(row.denied), outcomes };
  }
}
