import type { Projection, Table } from './projection.ts';

export const definitions: Projection = {
  name: 'definitions',
  schema: (table) => `CREATE TABLE ${table} (name TEXT PRIMARY KEY) WITHOUT ROWID;`,
  types: ['definition_published'],
  fold({ database, table }, events) {
    const insert = database.prepare(`INSERT OR IGNORE INTO ${table} VALUES (?)`);
    for (const [event] of events) {
      if (event.type === 'definition_published') insert.run(event.name);
    }
  },
};

export function definitionNames({ database, table }: Table): string[] {
  return database.prepare<[], string>(`SELECT name FROM ${table} ORDER BY name`).pluck().all();
}
