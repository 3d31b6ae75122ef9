import { expect, it, vi } from 'vitest';
import { News } from './news.ts';

async function readsIn(spells, read = vi.fn()) {
  const news = new News({ quietSpell: () => spells.shift() });
  while (spells.length > 0) await news.ifAny(read).catch(() => {});
  return read.mock.calls.length;
}

it('reads once in each quiet spell, and every time outside one', async () => {
  expect(await readsIn([1, 1, 1, 2, 2])).toBe(2);
  expect(await readsIn([1, undefined, undefined])).toBe(3);
});

it('reads again after a read that failed or left more to do', async () => {
  const read = vi.fn().mockRejectedValueOnce(new Error('Gone.')).mockResolvedValueOnce('more');
  expect(await readsIn([1, 1, 1, 1], read)).toBe(3);
});
