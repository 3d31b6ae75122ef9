import type { Connection } from '@belay/store';
import type { Projection } from './projection.ts';

export const definitions: Projection = {
  name: 'definitions',
  schema: 'CREATE TABLE definitions (name TEXT PRIMARY KEY) WITHOUT ROWID;',
  types: ['definition_published'],
  bind(database) {
    const insert = database.prepare('INSERT OR IGNORE INTO definitions VALUES (?)');
    return (event) => {
      if (event.type === 'definition_published') insert.run(event.name);
    };
  },
};

export function definitionNames(database: Connection): string[] {
  return database.prepare<[], string>('SELECT name FROM definitions ORDER BY name').pluck().all();
}
