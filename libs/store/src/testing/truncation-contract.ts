import { describe, expect, it } from 'vitest';
import type { EventStore } from '../event-store.ts';
import { readFeed, record, texts } from './records.ts';

/** The part of the contract that deletes. `open` gives another client of the test's log. */
export function describeTruncation(open: () => Promise<EventStore>) {
  async function erased() {
    const store = await open();
    await store.append('run-a', -1, [record(0), record(1)]);
    await store.append('run-b', -1, [record('other')]);
    await store.append('run-a', 1, [record(2), record('receipt')]);
    const follower = await open();
    const { position: amid } = await follower.readAll({ after: undefined, limit: 1 });
    await readFeed(follower);
    await store.truncate('run-a', 3);
    return { store, follower, amid };
  }

  describe('a truncated stream', () => {
    it('is read from its first kept record, and goes on at its revision', async () => {
      const { store, follower } = await erased();
      expect(await follower.read('run-a', 0, 1)).toEqual(['"receipt"']);
      expect(await follower.read('run-a', 2, 9)).toEqual(['"receipt"']);
      expect(await store.append('run-a', -1, [record(0)])).toBe('conflict');
      expect(await store.append('run-a', 3, [record(4)])).toBe('appended');
      expect(await store.read('run-a', 0, 9)).toEqual(['"receipt"', '4']);
      expect(await store.read('run-b', 0, 9)).toEqual(['"other"']);
      expect(await store.scrub()).toEqual(expect.any(Array));
    });

    it.each([1, 100])('is gone from the feed of every client, in pages of %i', async (limit) => {
      const { store, follower } = await erased();
      for (const client of [store, follower, await open()])
        expect(texts((await readFeed(client, { limit })).records)).toEqual(['"other"', '"receipt"']);
    });

    it('is gone from a feed that is read from far behind', async () => {
      const store = await open();
      await store.append('run-a', -1, [record('gone'), record('receipt')]);
      await store.append(
        'run-b',
        -1,
        Array.from({ length: 1100 }, (_, n) => record(n)),
      );
      await store.truncate('run-a', 1);
      const { records } = await readFeed(await open());
      expect(texts(records.slice(0, 2))).toEqual(['"receipt"', '0']);
    });

    it('leaves a position at a deleted record good', async () => {
      const { store, amid } = await erased();
      expect(texts((await readFeed(store, { after: amid })).records)).toEqual(['"other"', '"receipt"']);
    });

    it('keeps its last record, and is not restored by an earlier truncation', async () => {
      const { store } = await erased();
      await Promise.all([3, 1, 4, 50].map((before) => store.truncate('run-a', before)));
      await store.truncate('run-missing', 1);
      expect(await store.read('run-a', 0, 9)).toEqual(['"receipt"']);
      expect(await store.append('run-missing', -1, [record(0)])).toBe('appended');
      expect(await store.read('run-missing', 0, 9)).toEqual(['0']);
    });

    it('can be begun in another store where it now begins, once', async () => {
      const store = await open();
      const batch = [record('receipt'), record(4)];
      expect(await store.begin('run-a', 3, batch)).toBe('appended');
      expect(await store.begin('run-a', 3, batch)).toBe('appended');
      expect(await store.begin('run-a', 3, [record('x')])).toBe('conflict');
      expect(await store.read('run-a', 0, 9)).toEqual(['"receipt"', '4']);
      expect((await readFeed(store)).records.map(({ revision }) => revision)).toEqual([3, 4]);
      await store.append('run-b', -1, [record(0)]);
      expect(await store.begin('run-b', 3, batch)).toBe('conflict');
    });
  });
}
