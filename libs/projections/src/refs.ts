import type { Projection, Table } from './projection.ts';

/** The runs whose tools gave each `ref`. */
export const refs: Projection = {
  name: 'refs',
  schema: (table) => `
    CREATE TABLE ${table} (
      ref TEXT NOT NULL, at TEXT NOT NULL, run_id TEXT NOT NULL, PRIMARY KEY (ref, at, run_id)
    ) WITHOUT ROWID;
    CREATE INDEX ${table}_by_run ON ${table} (run_id);`,
  types: ['tool_result', 'run_erased'],
  fold({ database, table }, events) {
    const insert = database.prepare(`INSERT OR IGNORE INTO ${table} VALUES (?, ?, ?)`);
    const remove = database.prepare(`DELETE FROM ${table} WHERE run_id = ?`);
    for (const [event] of events) {
      if (event.type === 'run_erased') remove.run(event.runId);
      if (event.type === 'tool_result' && event.ref !== undefined)
        insert.run(event.ref, event.at, event.runId);
    }
  },
};

/** The earliest first. */
export function runsWithRef({ database, table }: Table, ref: string): string[] {
  return database
    .prepare<[string], string>(`SELECT run_id FROM ${table} WHERE ref = ? ORDER BY at, run_id`)
    .pluck()
    .all(ref);
}
