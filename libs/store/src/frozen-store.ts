import { existsSync } from 'node:fs';
import { UserError } from '@belay/contracts';
import Database from 'better-sqlite3';
import type { Connection } from './connection.ts';
import { openDatabase } from './database.ts';
import type { EventStore } from './event-store.ts';
import { STORE_FORMAT } from './format.ts';
import { Queries } from './queries.ts';

export function openExistingStore(file: string): Connection {
  if (!existsSync(file)) throw new UserError(`There is no store at ${file}: set BELAY_DATA to its folder.`);
  return openDatabase(file, { synchronous: 'FULL', format: STORE_FORMAT });
}

/** Takes SQLite's own lock on the file, which every process that has the store open stands in the way of. */
export function freezeSqliteStore(file: string): EventStore {
  const connection = openExistingStore(file);
  try {
    connection.exec('PRAGMA busy_timeout = 0; PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT');
  } catch (error) {
    connection.close();
    if (!(error instanceof Database.SqliteError && error.code.startsWith('SQLITE_BUSY'))) throw error;
    throw new UserError(`${file} is in use: stop the server or command that has it open.`);
  }
  return readerOf(connection);
}

export function readerOf(connection: Connection): EventStore {
  const reader = new Queries(connection);
  const refuse = (): Promise<never> =>
    Promise.reject(new UserError(`${connection.name} is open for reading only.`));
  return {
    append: refuse,
    begin: refuse,
    truncate: refuse,
    scrub: refuse,
    read: async (stream, from, limit) => reader.read(stream, from, limit),
    readAll: async (query) => reader.readAll(query),
    close: async () => void connection.close(),
  };
}
