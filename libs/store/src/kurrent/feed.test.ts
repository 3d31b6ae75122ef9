// How much the feed asks of the server, which is the double throughout.
import { expect, it } from 'vitest';
import { UnknownPositionError } from '../index.ts';
import { eventually, open, setUp } from '../testing/kurrent.ts';
import { readFeed, record, texts } from '../testing/records.ts';

const many = (length) => Array.from({ length }, (_, n) => record(n, n % 2 === 0 ? 'even' : 'odd'));
const spellOf = (store) => eventually(() => store.quietSpell() ?? expect.unreachable());

it('fetches an event once for all its readers, whenever they come', async () => {
  const { double, store } = await setUp();
  const { position: after } = await readFeed(store);
  const [stored, sent] = [double.log.all.length, double.counts.eventsSent];
  await (await open(double.url)).append('run-a', -1, many(100));
  const [even, odd] = await Promise.all(
    ['even', 'odd'].map((type) => readFeed(store, { after, types: [type] })),
  );
  const later = await readFeed(store, { after, limit: 7 });
  expect([even, odd, later].map(({ records }) => records.length)).toEqual([50, 50, 100]);
  // Each read also gets the event that it starts from.
  expect(double.counts.eventsSent - sent).toBeLessThan(double.log.all.length - stored + 5);
});

it('reads in bulk when it is behind', async () => {
  const { double, store } = await setUp();
  await store.append('run-a', -1, many(1500));
  const { read } = double.counts;
  expect((await readFeed(store, { types: ['odd'], limit: 2000 })).records).toHaveLength(750);
  expect(double.counts.read - read).toBe(1);
});

it('gives a reader what was committed before its call, though it joins a read that began earlier', async () => {
  const { double, store } = await setUp();
  const { position: after } = await readFeed(store);
  const { read } = double.counts;
  const first = store.readAll({ after, limit: 9 });
  while (double.counts.read === read) await new Promise(setImmediate);
  double.write('run-a', 'noted', 0, { belay: 'run-a' });
  expect(texts((await store.readAll({ after, limit: 9 })).records)).toEqual(['0']);
  await first;
});

it('drops what it has in hand once the server has lost it', async () => {
  const { double, store } = await setUp();
  const { position: before } = await readFeed(store);
  await store.append('run-a', -1, [record(0)]);
  const { position: lost } = await readFeed(store, { after: before });
  double.log.all.length = 1;
  await expect(store.readAll({ after: lost, limit: 9 })).rejects.toThrow(UnknownPositionError);
  expect((await readFeed(store, { after: before })).records).toEqual([]);
});

it("ends a quiet spell at its own append, at another's, and when the server goes", async () => {
  const { double, store } = await setUp();
  const first = await spellOf(store);
  const { read } = double.counts;
  expect([store.quietSpell(), double.counts.read]).toEqual([first, read]);
  await store.append('run-a', -1, [record(0)]);
  expect(store.quietSpell()).toBeUndefined();

  const second = await spellOf(store);
  expect(second).not.toBe(first);
  double.write('run-b', 'noted', 0);
  await eventually(() => expect(store.quietSpell()).not.toBe(second));

  await spellOf(store);
  await double.stop();
  await eventually(() => expect(store.quietSpell()).toBeUndefined());
  await double.start();
  await spellOf(store);
});
