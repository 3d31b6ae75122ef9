import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { describe, expect, it, onTestFinished } from 'vitest';
import {
  openSqliteStore,
  StoreUnavailableError,
  UnknownPositionError,
  type SqliteStoreOptions,
} from './index.ts';
import { describeEventStore } from './testing/event-store-contract.ts';
import { temporaryFolder } from './testing/folder.ts';
import { readFeed, record, texts } from './testing/records.ts';

describeEventStore('SQLite', async () => {
  const folder = await mkdtemp(join(tmpdir(), 'belay-store-'));
  return {
    open: () => openSqliteStore(join(folder, 'events.db')),
    dispose: () => rm(folder, { recursive: true }),
  };
});

async function openStore(options?: SqliteStoreOptions) {
  const file = join(temporaryFolder(), 'events.db');
  const store = await openSqliteStore(file, options);
  onTestFinished(() => store.close());
  return { file, store };
}

describe('the SQLite store', () => {
  it('cannot append while another connection holds the lock, but reads, and appends afterwards', async () => {
    const { file, store } = await openStore({ busyTimeoutMs: 20 });
    await store.append('run-a', -1, [record(0)]);
    const holder = new Database(file).exec('BEGIN IMMEDIATE');
    const batch = [record(1)];
    await expect(store.append('run-a', 0, batch)).rejects.toEqual(
      new StoreUnavailableError(`Cannot write to ${file}: database is locked.`),
    );
    expect(await store.read('run-a', 0, 10)).toEqual(['0']);
    holder.close();
    expect(await store.append('run-a', 0, batch)).toBe('appended');
  });

  it('fails the append in hand when its thread dies, and starts another thread', async () => {
    const started = once(process, 'worker');
    const { store } = await openStore();
    const [worker] = await started;
    const batch = [record(0)];
    const failed = store.append('run-a', -1, batch).catch((error: unknown) => error);
    worker.postMessage = () => worker.terminate();
    expect(await failed).toBeInstanceOf(StoreUnavailableError);
    expect(await store.append('run-a', -1, batch)).toBe('appended');
    expect(await store.read('run-a', 0, 10)).toEqual(['0']);
  });

  it.each([
    ['an id that is not a UUID', 'run-a', -1, [{ ...record(0), id: 'one' }]],
    ['a raw lone surrogate', 'run-a', -1, [{ ...record(0), json: '"\ud83d"' }]],
    ['no records', 'run-a', -1, []],
    ['no stream', '', -1, [record(0)]],
    ['a revision that is no integer', 'run-a', Number.NaN, [record(0)]],
  ])('rejects an append with %s, and no other of its group', async (_, stream, expected, records) => {
    const { store } = await openStore();
    const beside = store.append('run-b', -1, [record('kept')]);
    await expect(store.append(stream, expected, records)).rejects.toThrow(TypeError);
    expect(await beside).toBe('appended');
    expect(texts((await readFeed(store)).records)).toEqual(['"kept"']);
  });

  it('crosses a long stretch of filtered records in several calls', async () => {
    const { store } = await openStore();
    const skipped = Array.from({ length: 10_000 }, (_, n) => record(n));
    await store.append('run-a', -1, [...skipped, record('last', 'wanted')]);
    const { pages } = await readFeed(store, { types: ['wanted'] });
    expect(pages.map(texts)).toEqual([[], [], ['"last"']]);
  });

  it('cuts a page of large records short', async () => {
    const { store } = await openStore();
    await store.append(
      'run-a',
      -1,
      Array.from({ length: 20 }, () => record('x'.repeat(256 * 1024))),
    );
    expect((await readFeed(store)).pages.map((page) => page.length)).toEqual([16, 4]);
  });

  it.each(['2', '', 'C:1/P:1'])('refuses the position "%s", which it never gave', async (after) => {
    const { store } = await openStore();
    await store.append('run-a', -1, [record(0)]);
    await expect(store.readAll({ after, limit: 1 })).rejects.toThrow(UnknownPositionError);
  });
});
