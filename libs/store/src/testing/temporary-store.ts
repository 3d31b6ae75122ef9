import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { openSqliteStore } from '../sqlite-store.ts';
import { temporaryFolder } from './folder.ts';

/** A SQLite store that lasts for one test. `reopen` gives another connection to it, as a second process has. */
export async function temporaryStore() {
  const folder = temporaryFolder();
  async function reopen() {
    const store = await openSqliteStore(join(folder, 'store.db'));
    onTestFinished(() => store.close());
    return store;
  }
  return { folder, store: await reopen(), reopen };
}
