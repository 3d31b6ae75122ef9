import { afterEach, beforeEach, describe, expect, it } from 'vitest';
import { StoreUnavailableError, type EventStore } from '../event-store.ts';
import { readFeed, record, texts } from './records.ts';
import { describeTruncation } from './truncation-contract.ts';

/** One empty log. Every store that `open` gives is another client of it. */
export interface StoreFixture {
  open(): Promise<EventStore>;
  dispose(): Promise<void>;
  /** Set where others write to the same server, which may move the end of the feed at any moment. */
  readonly shared?: boolean;
}

/** What every adapter of the port must do. */
export function describeEventStore(name: string, createFixture: () => Promise<StoreFixture>) {
  describe(`${name} as an event store`, () => {
    let fixture: StoreFixture;
    let opened: EventStore[];
    let store: EventStore;

    async function open() {
      const client = await fixture.open();
      opened.push(client);
      return client;
    }

    beforeEach(async () => {
      opened = [];
      fixture = await createFixture();
      store = await open();
    });

    afterEach(async () => {
      await Promise.all(opened.map((client) => client.close()));
      await fixture.dispose();
    });

    describe('streams', () => {
      it('reads back what was appended, from any revision and up to any limit', async () => {
        expect(await store.append('run-a', -1, [record(0), record(1)])).toBe('appended');
        expect(await store.append('run-b', -1, [record('other')])).toBe('appended');
        expect(await store.append('run-a', 1, [record(2)])).toBe('appended');
        expect(await store.read('run-a', 0, 10)).toEqual(['0', '1', '2']);
        expect(await store.read('run-a', 1, 1)).toEqual(['1']);
        expect(await store.read('run-a', 3, 10)).toEqual([]);
        expect(await store.read('run-missing', 0, 10)).toEqual([]);
      });

      it.each([-1, 0, 2, 50])('refuses an append at %i to a stream at revision 1', async (expected) => {
        await store.append('run-a', -1, [record(0), record(1)]);
        expect(await store.append('run-a', expected, [record('x'), record('y')])).toBe('conflict');
        expect(await store.read('run-a', 0, 10)).toEqual(['0', '1']);
      });

      it('leaves a stream new after refusing an append that expected it to exist', async () => {
        expect(await store.append('run-a', 0, [record('x')])).toBe('conflict');
        expect(await store.append('run-a', -1, [record(0)])).toBe('appended');
      });

      it.each([
        ['NUL', JSON.stringify({ text: 'before\0after' })],
        ['escaped lone surrogates', JSON.stringify(['\ud83d', 'x\ude00'])],
        ['text beyond ASCII', JSON.stringify('é e\u0301 漢 😀 \u2028 \ufeff \uffff')],
        ['spacing, key order and digits', '{ "b": 1.0,\n"a": 12345678901234567890, "b": "\\u0041" }'],
        ['the largest event', JSON.stringify('x'.repeat(256 * 1024 - 2))],
      ])('keeps %s exactly', async (_, json) => {
        await store.append('run-a', -1, [{ ...record(0), json }]);
        expect(await store.read('run-a', 0, 1)).toEqual([json]);
        expect(texts((await readFeed(store)).records)).toEqual([json]);
      });

      it('tells apart names that differ only in case or by a suffix', async () => {
        const names = ['run-a', 'run-A', 'run-a ', 'run-a%', 'run-é'];
        for (const stream of names) await store.append(stream, -1, [record(stream)]);
        for (const stream of names) expect(await store.read(stream, 0, 9)).toEqual([JSON.stringify(stream)]);
      });
    });

    describe('a resent append', () => {
      const [first, second, third] = [record(0), record(1), record(2)];

      it('succeeds and writes nothing, even after the stream has moved on', async () => {
        await store.append('run-a', -1, [first, second]);
        await store.append('run-a', 1, [third]);
        expect(await store.append('run-a', -1, [first, second])).toBe('appended');
        expect(await store.append('run-a', -1, [first])).toBe('appended');
        expect(await (await open()).append('run-a', 1, [third])).toBe('appended');
        expect(texts((await readFeed(store)).records)).toEqual(['0', '1', '2']);
      });

      it.each([
        ['a new id', false],
        ['an id that another stream has', true],
      ])('is written once if it overtakes its original, with %s', async (_, isReused) => {
        const batch = [record(0)];
        if (isReused) await store.append('run-b', -1, batch);
        const send = (client: EventStore) =>
          client.append('run-a', -1, batch).catch((error) => {
            if (error instanceof StoreUnavailableError) return 'unavailable';
            throw error;
          });
        const answers = await Promise.all([store, store, await open()].map(send));
        expect(answers).toContain('appended');
        if (!isReused) expect(answers).not.toContain('conflict');
        expect(await send(store)).toBe('appended');
        expect(await store.read('run-a', 0, 10)).toEqual(['0']);
      });

      it.each([
        ['runs past the end', -1, [first, second, third]],
        ['matches only in part', -1, [first, third]],
        ['is in another order', -1, [second, first]],
        ['starts at another revision', 0, [first]],
        ['has the same text under another id', -1, [record(0)]],
      ])('conflicts if it %s', async (_, expected, records) => {
        await store.append('run-a', -1, [first, second]);
        expect(await store.append('run-a', expected, records)).toBe('conflict');
        expect(await store.read('run-a', 0, 10)).toEqual(['0', '1']);
      });

      it('is a new append where the expected revision is the current one', async () => {
        await store.append('run-a', -1, [first]);
        expect(await store.append('run-a', 0, [first])).toBe('appended');
        expect(await store.read('run-a', 0, 10)).toEqual(['0', '0']);
      });
    });

    describe('racing writers', () => {
      it('lets exactly one win a revision, whole', async () => {
        const other = await open();
        const batches = Array.from({ length: 20 }, (_, writer) => [record([writer, 0]), record([writer, 1])]);
        const results = await Promise.all(
          batches.map((batch, writer) => (writer % 2 === 0 ? store : other).append('run-a', -1, batch)),
        );
        const winners = batches.filter((_, writer) => results[writer] === 'appended');
        expect(winners).toHaveLength(1);
        expect(await store.read('run-a', 0, 100)).toEqual(texts(winners.flat()));
      });

      it('keeps a conflict from affecting the appends beside it', async () => {
        await store.append('run-taken', -1, [record(0)]);
        const streams = ['run-a', 'run-taken', 'run-b'];
        const results = await Promise.all(streams.map((stream) => store.append(stream, -1, [record(1)])));
        expect(results).toEqual(['appended', 'conflict', 'appended']);
        expect(await Promise.all(streams.map((stream) => store.read(stream, 0, 9)))).toEqual([
          ['1'],
          ['0'],
          ['1'],
        ]);
      });

      it('loses no increment of a counter that two clients fight over', async () => {
        const other = await open();
        async function increment(client: EventStore, times: number) {
          for (let done = 0; done < times;) {
            const { length } = await client.read('counter-a', 0, 1000);
            if ((await client.append('counter-a', length - 1, [record(length)])) === 'appended') done += 1;
          }
        }
        await Promise.all([store, other, store, other].map((client) => increment(client, 15)));
        expect(await other.read('counter-a', 0, 1000)).toEqual(Array.from({ length: 60 }, (_, n) => `${n}`));
      });

      it('shows a follower every record once, in the final order, while two clients write', async () => {
        const other = await open();
        const writing = Array.from({ length: 8 }, async (_, writer) => {
          for (let n = 0; n < 20; n += 1) {
            await (writer % 2 === 0 ? store : other).append(`run-${writer}`, n - 1, [record([writer, n])]);
          }
        });
        const seen: string[] = [];
        let after: string | undefined;
        while (seen.length < 160) {
          const page = await store.readAll({ after, limit: 7 });
          seen.push(...texts(page.records));
          after = page.position;
          await new Promise((resolve) => setImmediate(resolve));
        }
        await Promise.all(writing);
        expect(seen).toEqual(texts((await readFeed(other)).records));
        expect(seen.filter((json) => json.startsWith('[3,'))).toEqual(await store.read('run-3', 0, 100));
      });
    });

    describe('the feed', () => {
      it('is at its end while empty, and goes on from there', async () => {
        const empty = await readFeed(store);
        expect(empty.records).toEqual([]);
        const [first, second] = [record(0, 'started'), record(1)];
        await store.append('run-a', -1, [first, second]);
        expect((await readFeed(store, { after: empty.position })).records).toEqual([
          { stream: 'run-a', revision: 0, ...first },
          { stream: 'run-a', revision: 1, ...second },
        ]);
      });

      it.each([1, 2, 5, 6])('gives commit order in pages of at most %i', async (limit) => {
        await store.append('run-b', -1, [record(0), record(1)]);
        await store.append('run-a', -1, [record(2), record(3)]);
        await store.append('run-b', 1, [record(4)]);
        const { pages, records, position } = await readFeed(store, { limit });
        expect(texts(records)).toEqual(['0', '1', '2', '3', '4']);
        expect(Math.max(...pages.map((page) => page.length))).toBeLessThanOrEqual(limit);
        expect(await store.readAll({ after: position, limit })).toMatchObject({
          records: [],
          passed: 0,
          position: fixture.shared ? expect.any(String) : position,
          atEnd: fixture.shared ? expect.any(Boolean) : true,
        });
      });

      it.each([1, 2, 100])(
        'gives each head and counts every record with headsOnly, in pages of %i',
        async (limit) => {
          await store.append('run-b', -1, [record(0), record(1)]);
          await store.append('run-a', -1, [record(2), record(3)]);
          await store.append('run-b', 1, [record(4)]);
          const { records } = await readFeed(store, { limit, headsOnly: true });
          const heads = new Map(records.map(({ stream, revision, json }) => [stream, [revision, json]]));
          expect(Object.fromEntries(heads)).toEqual({ 'run-a': [1, '3'], 'run-b': [2, '4'] });
          expect(records.at(-1)?.json).toBe('4');
          expect(records.reduce((count, { skipped = 0 }) => count + 1 + skipped, 0)).toBe(5);
        },
      );

      it('filters by exact type', async () => {
        const types = ['run_ended', 'run_ended_late', 'cost', 'run', 'run_ended'];
        await store.append(
          'run-a',
          -1,
          types.map((type, n) => record(n, type)),
        );
        const { records } = await readFeed(store, { types: ['run_ended', 'cost'], limit: 1 });
        expect(texts(records)).toEqual(['0', '2', '4']);
        expect((await readFeed(store, { types: [] })).records).toEqual([]);
      });

      it('moves its position past records that the filter left out', async () => {
        await store.append('run-a', -1, [record(0, 'wanted'), record(1), record(2)]);
        const { position } = await readFeed(store, { types: ['wanted'] });
        await store.append('run-a', 2, [record(3)]);
        expect(texts((await readFeed(store, { after: position })).records)).toEqual(['3']);
      });

      it.each([1, 100])('counts the records that it moves past, in pages of %i', async (limit) => {
        await store.append('run-a', -1, [
          record(0),
          record(1, 'wanted'),
          record(2),
          record(3, 'wanted'),
          record(4),
        ]);
        let page = await store.readAll({ after: undefined, types: ['wanted'], limit });
        let { passed } = page;
        while (!page.atEnd) {
          page = await store.readAll({ after: page.position, types: ['wanted'], limit });
          passed += page.passed;
        }
        expect(passed).toBe(5);
      });

      it('accepts a position that another client gave', async () => {
        await store.append('run-a', -1, [record(0)]);
        const { position } = await readFeed(store);
        await store.append('run-a', 0, [record(1)]);
        expect(texts((await readFeed(await open(), { after: position })).records)).toEqual(['1']);
      });
    });

    describeTruncation(open);

    describe('closing', () => {
      it('finishes the appends in hand, and refuses later calls', async () => {
        const inHand = store.append('run-a', -1, [record(0)]);
        await store.close();
        expect(await inHand).toBe('appended');
        await expect(store.append('run-a', 0, [record(1)])).rejects.toThrow(StoreUnavailableError);
        await expect(store.read('run-a', 0, 1)).rejects.toThrow(StoreUnavailableError);
        expect(await (await open()).read('run-a', 0, 10)).toEqual(['0']);
      });
    });
  });
}
