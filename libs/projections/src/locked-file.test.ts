import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { runQuery } from '@belay/contracts';
import { temporaryStore } from '@belay/store/testing';
import Database from 'better-sqlite3';
import { expect, onTestFinished, test } from 'vitest';
import { Views } from './views.ts';

test('a query waits for a locked file without holding up the event loop', async () => {
  const { folder, store } = await temporaryStore();
  const file = join(folder, 'projections.db');
  const views = await Views.open(file, { store, readContent: async () => '' });
  const other = new Database(file);
  onTestFinished(() => (other.close(), views.close()));
  await store.append('other', -1, [{ id: crypto.randomUUID(), type: 'other', json: '{}' }]);

  other.exec('BEGIN IMMEDIATE');
  views.maintain();
  const page = views.runs(runQuery.parse({}));
  // The lock is this thread's own, so a query that blocked would never see it freed.
  for (let turn = 0; turn < 20; turn++) await setImmediate();
  other.exec('COMMIT');

  expect((await page).runs).toEqual([]);
});
