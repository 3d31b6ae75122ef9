import type { EventStore } from './event-store.ts';
import { openExistingStore, readerOf } from './frozen-store.ts';

/** Opens a store that exists, for reading alone. It holds up no server that has the file open. */
export function readSqliteStore(file: string): EventStore {
  return readerOf(openExistingStore(file));
}
