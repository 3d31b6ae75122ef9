import type { Projection, Table } from './projection.ts';

/** Which seals name each run. */
export const seals: Projection = {
  name: 'seals',
  schema: (table) =>
    `CREATE TABLE ${table} (stream TEXT, seal INTEGER, PRIMARY KEY (stream, seal)) WITHOUT ROWID;`,
  types: ['seal_made'],
  fold({ database, table }, events) {
    const insert = database.prepare(`INSERT OR IGNORE INTO ${table} VALUES (?, ?)`);
    for (const [event] of events) {
      if (event.type !== 'seal_made') continue;
      for (const [stream] of event.heads) if (stream.startsWith('run-')) insert.run(stream, event.seq);
    }
  },
};

export function sealsOf({ database, table }: Table, stream: string): number[] {
  return database
    .prepare<[string], number>(`SELECT seal FROM ${table} WHERE stream = ? ORDER BY seal`)
    .pluck()
    .all(stream);
}
