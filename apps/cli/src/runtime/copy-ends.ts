// The stores that `belay store` works on. Each is named by a server's URL, or by `sqlite:` and a data folder.
import { basename, resolve } from 'node:path';
import { UserError } from '@belay/contracts';
import { copyMarksIn, type CopyMarks, type MarkedStore } from '@belay/ledger';
import { systemClock as clock } from '@belay/service/clock';
import { freezeSqliteStore, openSqliteStore, openStoreAt } from '@belay/store';
import { existing } from './existing-store.ts';
import { isMoved, markAsMoved, unmarkAsMoved } from './moved-store.ts';

export { DifferentHistoryError } from '@belay/store';

function sqliteFileOf(url: string): string | undefined {
  const [, path] = /^sqlite:(?:\/\/)?(.+)$/s.exec(url) ?? [];
  if (path === undefined) {
    if (url.includes('://')) return undefined;
    throw new UserError('Name a store by its URL, or as sqlite:<data folder>.');
  }
  return basename(path) === 'events.db' ? resolve(path) : resolve(path, 'events.db');
}

export function isSameStore(one: string, other: string): boolean {
  return (sqliteFileOf(one) ?? one) === (sqliteFileOf(other) ?? other);
}

/** A SQLite store that has moved is left as it was, so that mark is a file beside it. */
function marksOfFile(file: string, inStore: CopyMarks): CopyMarks {
  return {
    state: async () => (isMoved(file) ? 'moved' : inStore.state()),
    async note(command) {
      if (command.type === 'move') return markAsMoved(file);
      await inStore.note(command);
      unmarkAsMoved(file);
    },
  };
}

/** Opens a store that exists and that, as far as can be told, no ledger has open. */
export async function openSource(url: string): Promise<MarkedStore> {
  const file = sqliteFileOf(url);
  if (file !== undefined) {
    const store = freezeSqliteStore(file);
    return { store, marks: marksOfFile(file, copyMarksIn(store, clock)) };
  }
  const store = await existing(await openStoreAt(url, undefined, 'alone'), 'that URL');
  return { store, marks: copyMarksIn(store, clock) };
}

export async function openTarget(url: string): Promise<MarkedStore> {
  const file = sqliteFileOf(url);
  const store = await (file === undefined ? openStoreAt(url) : openSqliteStore(file));
  const marks = copyMarksIn(store, clock);
  return { store, marks: file === undefined ? marks : marksOfFile(file, marks) };
}
