import { expect, test, vi } from 'vitest';
import { KnownKeys } from './known-keys.ts';

test('a flood of unknown keys costs the ledger one list, and a key made during it gets in', async () => {
  const live = ['old'];
  const ask = vi.fn(async () => [...live]);
  const clock = { now: () => 0, after: (_ms, callback) => (setImmediate(() => callback()), () => {}) };
  const keys = new KnownKeys({ ask }, clock, 10);
  const admitted = async (hashes) =>
    (await Promise.allSettled(hashes.map((hash) => keys.admit(hash)))).map((it) => it.status === 'fulfilled');

  const flood = Array.from({ length: 1000 }, (_, index) => `guess ${index}`);
  expect((await admitted(flood)).filter(Boolean)).toHaveLength(10);
  expect(await admitted(['old'])).toEqual([true]);
  expect(ask).toHaveBeenCalledOnce();

  live.push('new');
  expect(await admitted(['new', 'guess'])).toEqual([true, false]);
});
