import { UserError } from '@belay/contracts';
import type { EventStore } from './event-store.ts';
import { openExistingStore } from './frozen-store.ts';
import { Queries } from './queries.ts';

/** Opens a store that exists, for reading alone. It holds up no server that has the file open. */
export function readSqliteStore(file: string): EventStore {
  const connection = openExistingStore(file);
  const reader = new Queries(connection);
  return {
    append: () => Promise.reject(new UserError(`${file} is open for reading only.`)),
    read: async (stream, from, limit) => reader.read(stream, from, limit),
    readAll: async (query) => reader.readAll(query),
    close: async () => void connection.close(),
  };
}
