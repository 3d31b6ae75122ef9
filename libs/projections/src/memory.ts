import type { Projection, Table } from './projection.ts';

/**
 * The keys under which each definition has kept notes. A memory's stream is named by a keyed hash, so the keys come from
 * the runs that keep the notes.
 */
export const memory: Projection = {
  name: 'memory',
  schema: (table) => `
    CREATE TABLE ${table} (
      runId TEXT PRIMARY KEY, definition TEXT NOT NULL, key TEXT NOT NULL, written INTEGER NOT NULL
    ) WITHOUT ROWID;
    CREATE INDEX ${table}_by_key ON ${table} (definition, key) WHERE written;`,
  types: ['run_started', 'note_kept', 'run_erased'],
  fold({ database, table }, events) {
    const insert = database.prepare(`INSERT OR IGNORE INTO ${table} VALUES (?, ?, ?, 0)`);
    const markWritten = database.prepare(`UPDATE ${table} SET written = 1 WHERE runId = ?`);
    const remove = database.prepare(`DELETE FROM ${table} WHERE runId = ?`);
    for (const [event] of events) {
      if (event.type === 'note_kept') markWritten.run(event.runId);
      else if (event.type === 'run_erased') remove.run(event.runId);
      else if (event.type === 'run_started' && event.memoryKey !== undefined)
        insert.run(event.runId, event.definition, event.memoryKey);
    }
  },
};

/** In order, from the first that follows `after`. */
export function memoryKeys(
  { database, table }: Table,
  definition: string,
  after: string,
  limit: number,
): string[] {
  return database
    .prepare<[string, string, number], string>(
      `SELECT DISTINCT key FROM ${table} WHERE written AND definition = ? AND key > ? ORDER BY key LIMIT ?`,
    )
    .pluck()
    .all(definition, after, limit);
}
