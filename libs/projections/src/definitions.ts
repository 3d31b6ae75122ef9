import type { Projection, Table } from './projection.ts';

export interface LatestVersion {
  readonly name: string;
  readonly version: number;
}

export const definitions: Projection = {
  name: 'definitions',
  schema: (table) =>
    `CREATE TABLE ${table} (name TEXT PRIMARY KEY, version INTEGER NOT NULL, live INTEGER NOT NULL) WITHOUT ROWID;`,
  types: ['definition_published', 'definition_retired', 'rollout_promoted', 'version_rolled_back'],
  fold({ database, table }, events) {
    const save = database.prepare(`REPLACE INTO ${table} VALUES (?, ?, 1)`);
    const retire = database.prepare(`UPDATE ${table} SET live = 0 WHERE name = ?`);
    for (const [event] of events) {
      if (event.type === 'rollout_promoted' || (event.type === 'definition_published' && !event.candidate))
        save.run(event.name, event.version);
      else if (event.type === 'version_rolled_back') save.run(event.name, event.to);
      else if (event.type === 'definition_retired') retire.run(event.name);
    }
  },
};

export function latestVersions({ database, table }: Table): LatestVersion[] {
  return database
    .prepare<[], LatestVersion>(`SELECT name, version FROM ${table} WHERE live ORDER BY name`)
    .all();
}

/** Of retired definitions too. */
export function lastVersions({ database, table }: Table): LatestVersion[] {
  return database.prepare<[], LatestVersion>(`SELECT name, version FROM ${table} ORDER BY name`).all();
}
