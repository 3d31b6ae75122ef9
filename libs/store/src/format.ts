import type { DatabaseFormat } from './database.ts';

/**
 * The store's file format. Released files hold it: a change needs the next version and a migration.
 *
 * Streams are numbered as they begin, so the index entries of those in use lie together and a commit dirties
 * few pages, however many streams came before. Writers take turns and the last row is never deleted, so `position`
 * is the commit order, and is never given twice. `json` comes last, so that a filter never reads its overflow pages.
 */
export const STORE_FORMAT: DatabaseFormat = {
  name: 'Belay store',
  applicationId: 0x42_4c_41_59, // "BLAY"
  version: 1,
  schema: `
    CREATE TABLE streams (
      id INTEGER PRIMARY KEY,
      name TEXT NOT NULL UNIQUE
    ) STRICT;
    CREATE TABLE records (
      position INTEGER PRIMARY KEY,
      stream INTEGER NOT NULL,
      revision INTEGER NOT NULL,
      id BLOB NOT NULL,
      type TEXT NOT NULL,
      json TEXT NOT NULL
    ) STRICT;
    CREATE UNIQUE INDEX records_by_stream ON records (stream, revision);
  `,
};
